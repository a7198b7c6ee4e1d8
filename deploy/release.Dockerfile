# The image of a release. GoReleaser builds the planward program, and puts it beside this file.

FROM alpine:3.24.3
# A new volume takes the owner of the folder that it is mounted on.
RUN apk add --no-cache ca-certificates && \
    addgroup -g 10001 planward && \
    adduser -u 10001 -G planward -D planward && \
    install -d -o planward -g planward -m 700 /home/planward/.planward
COPY planward /usr/local/bin/
USER 10001:10001
WORKDIR /home/planward
ENTRYPOINT ["planward"]
