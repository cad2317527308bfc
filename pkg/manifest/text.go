package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is the content of one file of the input.
type File struct {
	Path string
	Data []byte
}

// StdinName stands for standard input where a file name is shown.
const StdinName = "<stdin>"

// ReadFile returns a file's text as UTF-8. The error is a Problem.
func ReadFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, fileProblem(path, err)
	}
	defer func() { _ = f.Close() }()
	return Read(path, f)
}

// Read returns a stream's text as UTF-8. The error is a Problem.
func Read(name string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxInputBytes+1))
	if err != nil {
		return File{}, fileProblem(name, err)
	}
	return decodeText(name, data)
}

func decodeText(name string, data []byte) (File, error) {
	if len(data) > MaxInputBytes {
		return File{}, fileProblem(name, errTooLarge)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return File{}, fileProblem(name, err)
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return File{}, Problem{Source: Source{name, number}, Message: "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return File{Path: name, Data: text}, nil
}

// fileProblem reports err against path, without saying the path twice.
func fileProblem(path string, err error) Problem {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Problem{Source: Source{File: path}, Message: err.Error()}
}

// LineAt returns the line, from 1, that holds the byte at offset.
func LineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:max(0, min(offset, len(text)))], []byte("\n"))
}
