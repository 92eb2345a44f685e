FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/berth ./test/cmd/credentials \
    && mkdir /empty

# Makes the keys and tokens of docker-compose.yml. Not for production.
FROM gcr.io/distroless/static-debian12 AS credentials
COPY --from=build /out/credentials /usr/local/bin/
ENTRYPOINT ["credentials"]

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/berth /usr/local/bin/
# A new Docker volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /empty /var/lib/berth
USER 65532:65532
ENV BERTH_DATA_DIR=/var/lib/berth/data BERTH_REQUIRE_VOLUME=true
ENTRYPOINT ["berth"]
CMD ["run"]
