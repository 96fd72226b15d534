# docker compose up                    the service, on http://127.0.0.1:8000
# docker compose --profile cluster up  also a Dask cluster, for `modeplan batch --scheduler tcp://127.0.0.1:8786`

x-confined: &confined
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local # It rotates, which the default driver does not.

x-dask: &dask
  <<: *confined
  profiles: [cluster]
  build:
    context: .
    args:
      EXTRAS: llvm,dask
  # A Dask cluster runs any code that reaches it, so it shares no network with the service.
  networks: [cluster]
  healthcheck:
    disable: true

services:
  modeplan:
    <<: *confined
    build: .
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 70s # Longer than MODEPLAN_DRAIN_TIMEOUT.

  scheduler:
    <<: *dask
    command: [dask, scheduler, --port, "8786", --no-dashboard]
    ports: ["127.0.0.1:8786:8786"]

  worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    depends_on: [scheduler]
    deploy:
      replicas: 2

networks:
  cluster:
