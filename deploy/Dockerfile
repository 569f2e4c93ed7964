# Build from the repository's root: docker build -f deploy/Dockerfile -t tamiz .
FROM python:3.11.13-slim-bookworm AS build
RUN python -m venv /opt/tamiz
WORKDIR /source
COPY requirements.lock pyproject.toml README.md LICENSE ./
COPY lexicons lexicons
COPY models models
COPY streams streams
COPY deploy/install.sh ./
RUN sh install.sh /opt/tamiz

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --create-home tamiz && install -d -o tamiz -m 750 /var/lib/tamiz
COPY --from=build /opt/tamiz /opt/tamiz
# The scoring code is compiled for the processor that runs it, once, into the home folder.
ENV PATH=/opt/tamiz/bin:$PATH NUMBA_CACHE_DIR=/home/tamiz/kernels
USER 10001
WORKDIR /var/lib/tamiz
ENTRYPOINT ["tamiz"]
CMD ["run"]
