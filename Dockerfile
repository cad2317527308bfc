FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /rollwatch ./cmd/rollwatch

# Alpine rather than scratch, because CI runners start a job's script with the image's shell.
FROM alpine:3
COPY --from=build /rollwatch /usr/local/bin/rollwatch
COPY LICENSE /usr/share/licenses/rollwatch/LICENSE
USER 65532:65532
ENTRYPOINT ["rollwatch"]
