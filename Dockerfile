FROM python:3.12-slim AS build
# Optional extras, separated by commas: llvm reads .ll files, and dask serves batch clusters.
ARG EXTRAS=llvm
COPY . /source
RUN python -m venv /opt/modeplan && /opt/modeplan/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.12-slim
COPY --from=build /opt/modeplan /opt/modeplan
RUN useradd --uid 10001 --no-create-home modeplan
USER 10001
WORKDIR /tmp
# Inside a container, loopback cannot be published. Who may connect is decided where the port is published.
ENV PATH=/opt/modeplan/bin:$PATH MODEPLAN_HOST=0.0.0.0 MODEPLAN_PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['MODEPLAN_PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["modeplan", "serve"]
