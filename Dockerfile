# The gateway, with the built-in and remote servers. For a server that needs Node or
# Python, copy /usr/local/bin/patchbay from this image into one that has them.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /patchbay ./cmd/patchbay && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /patchbay /usr/local/bin/patchbay
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV PATCHBAY_HOME=/data
WORKDIR /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/patchbay", "serve", "--http", "0.0.0.0:8080"]
CMD ["--allow-host", "localhost"]
