# docker build --build-arg VERSION=v1.2.3 -t rondo .
# docker build --build-arg VERSION=v1.2.3 --target oracle -t rondo:oracle .
ARG ORACLE_IMAGE=ghcr.io/oracle/oraclelinux9-instantclient:23

FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/rondo ./cmd/rondo

# The Oracle driver requires cgo. Building on the image that runs the binary makes their glibc versions match.
FROM $ORACLE_IMAGE AS build-oracle
RUN dnf install -y gcc && dnf clean all
COPY --from=golang:1.27 /usr/local/go /usr/local/go
WORKDIR /src
COPY go.mod go.sum ./
RUN /usr/local/go/bin/go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=1 /usr/local/go/bin/go build -tags netgo,osusergo -trimpath \
    -ldflags "-s -w -X main.release=$VERSION" -o /out/rondo ./cmd/rondo

FROM $ORACLE_IMAGE AS oracle
# Without an entry in /etc/passwd, the driver opens only one connection at a time.
RUN echo 'rondo:x:65532:65532::/data:/sbin/nologin' >>/etc/passwd && install -d -o 65532 -g 65532 -m 700 /data
COPY --from=build-oracle /out/rondo /usr/local/bin/rondo
USER 65532:65532
ENV RONDO_DATA=/data RONDO_HTTP=:7420 RONDO_NATS=:7422
VOLUME /data
EXPOSE 7420 7422
ENTRYPOINT ["rondo"]
CMD ["serve"]

# The last stage is the default target. It has no Oracle driver.
FROM alpine:3.22
RUN install -d -o 65532 -g 65532 -m 700 /data
COPY --from=build /out/rondo /usr/local/bin/rondo
USER 65532:65532
# These are non-loopback addresses, so the node requires a TLS certificate or RONDO_ALLOW_PLAINTEXT=true to start.
ENV RONDO_DATA=/data RONDO_HTTP=:7420 RONDO_NATS=:7422
VOLUME /data
EXPOSE 7420 7422
ENTRYPOINT ["rondo"]
CMD ["serve"]
