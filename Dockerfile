# The programs for a cluster: worker, starter (the client commands and the review page) and
# the example shop. None of them holds a Temporal server.

FROM golang:1.26.8-alpine3.24 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/ ./worker ./starter ./examples/shop

FROM alpine:3.24.3
# A new volume takes the owner of the folder that it is mounted on.
RUN apk add --no-cache ca-certificates tzdata && \
    addgroup -g 10001 planward && \
    adduser -u 10001 -G planward -D planward && \
    install -d -o planward -g planward -m 700 /home/planward/.planward /var/lib/planward/blobs
COPY --from=build /out/ /usr/local/bin/
USER 10001:10001
WORKDIR /home/planward
CMD ["worker"]
