# The Discord bot without the capture worker. docs/reference/unattended.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --no-default-features --bin magpie

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates ffmpeg tesseract-ocr tesseract-ocr-eng tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home magpie \
    && install --directory --owner magpie --group magpie --mode 700 /data /cache
COPY --from=build /source/target/release/magpie /usr/local/bin/magpie
USER magpie
ENV MAGPIE_DATA_DIR=/data XDG_CACHE_HOME=/cache
WORKDIR /home/magpie
VOLUME ["/data", "/cache"]
ENTRYPOINT ["magpie"]
CMD ["serve"]
