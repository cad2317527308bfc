# Clusters hold records like this one. Never regenerate it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rollwatch.shop
  namespace: shop
  labels:
    rollwatch.io/record: shop
  annotations:
    rollwatch.io/lock: '{"holder":"process 7 on runner","token":"T","seconds":12,"renewal":2}'
data:
  format: "1"
binaryData:
  record.json.gz: H4sIAAAAAAACA4WQO28DIRCE/8qJ2kj3fkRKH6VI4zJKscDiw8aADs7Nyf89cMnFthQlHTOaXb6dhSjjA2iNgjxlYZpxlxGBGgO+WHvyN9OyI/KQjPeFnJRJefIGZ/QOOJKYMFEk04/WJX3ByStrknUpkjGrdajjOVbQlHQoRE1r1kraQ9HQUlZsEG3Oa1zj3M4m/HBdd9lCDpOdXdoBzvmU2UD2AQLKWe8xbChfXHc8G59gv9I9frfW4MIYZRHfEzqtOKTzqyidFf4b4zmue2RjEPh4D/dq2b9QZ3WY4gl/9SZK1ssWclo1vKOxpIGyTlR0yKHApua9LLs1bqQyyo+36j6un1bv2dboAQAA
