FROM python:3.11-slim-bookworm AS build
# Empty means PyTorch's CPU index. Name another for a mirror or a CUDA build.
ARG TORCH_INDEX_URL=
ENV PIP_NO_CACHE_DIR=1
WORKDIR /opt/wherenext
COPY run.py ./
RUN python3 run.py torch
COPY requirements.lock ./
RUN .venv/bin/pip install --requirement requirements.lock
COPY . source/
RUN .venv/bin/pip install --no-deps ./source && .venv/bin/pip check

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home wherenext \
    && install --directory --owner wherenext --mode 700 /data /secrets
COPY --from=build /opt/wherenext/.venv /opt/wherenext/.venv
USER 10001
WORKDIR /home/wherenext
ENV PATH=/opt/wherenext/.venv/bin:$PATH \
    WHERENEXT_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/home/wherenext/kernels
# Compiles the ranking kernels now, so that a container does not have to at each start.
RUN python -c "from wherenext.recommender.recommender import Catalogue, Policy, Recommender; \
Recommender(Catalogue(Policy()), None).warm_up()"
VOLUME /data
EXPOSE 8000
CMD ["wherenext", "serve", "--host", "0.0.0.0"]
