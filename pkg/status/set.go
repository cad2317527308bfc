package status

// set is usable from its zero value.
type set[T comparable] map[T]struct{}

func (s *set[T]) add(item T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[item] = struct{}{}
}

func (s *set[T]) has(item T) bool {
	_, has := (*s)[item]
	return has
}

// put adds or removes an item, and says whether that changed anything.
func (s *set[T]) put(item T, member bool) bool {
	changed := s.has(item) != member
	if member {
		s.add(item)
	} else {
		delete(*s, item)
	}
	return changed
}
