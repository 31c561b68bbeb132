# Podman has no `local` log driver.
services:
  api: &service
    logging: !override {driver: json-file}
  worker: *service
  postgres: *service
  redis: *service
  password: *service
