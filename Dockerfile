# The full image has `strip`. Only the last stage is shipped.
FROM python:3.11-bookworm AS libraries
# Empty means PyTorch's CPU index. Name another for a mirror or a CUDA build.
ARG TORCH_INDEX_URL=
# The last stage compiles only the modules that are used.
ENV PIP_NO_CACHE_DIR=1 PIP_COMPILE=off PYTHONDONTWRITEBYTECODE=1
WORKDIR /opt/wherenext
COPY run.py ./
RUN python3 run.py torch
COPY requirements.lock ./
# Drops tests, headers and symbols. `strip` breaks a few files, which `ldd` then refuses, so those
# stay as they were.
RUN .venv/bin/pip install --requirement requirements.lock \
    && cd .venv/lib/python3.11/site-packages \
    && rm -r torch/include torch/test \
    && find torch/bin -type f ! -name torch_shm_manager -delete \
    && find . -type d \( -name tests -o -name __pycache__ \) -prune -exec rm -r {} + \
    && find . -type f -regex '.*\.\(a\|c\|cpp\|h\|hpp\|pxd\|pyi\|pyx\)' -delete \
    && find . -name '*.so' -size +100k ! -path '*.libs/*' ! -path './nvidia/*' \
        -exec strip --strip-unneeded -o /tmp/stripped {} \; \
        -exec sh -c 'ldd /tmp/stripped > /dev/null 2>&1' \; \
        -exec mv /tmp/stripped {} \;

# Apart from the libraries, so that a new release reuses their layer.
FROM libraries AS package
COPY . source/
RUN .venv/bin/pip install --no-deps --prefix /package ./source \
    && PYTHONPATH=/package/lib/python3.11/site-packages .venv/bin/pip check

FROM python:3.11-slim-bookworm
# Open to all, as /tmp is, so that a new volume serves any --user.
RUN useradd --uid 10001 --home-dir /tmp wherenext \
    && install --directory --owner wherenext --mode 1777 /data /secrets
COPY --from=libraries /opt/wherenext/.venv /opt/wherenext/.venv
COPY --from=package /package /opt/wherenext/.venv
ENV PATH=/opt/wherenext/.venv/bin:$PATH \
    HOME=/tmp \
    WHERENEXT_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/opt/wherenext/kernels
# A trial run proves the trimmed libraries, and leaves the kernels and bytecode that a read-only
# container could not keep. Training can wait for torch's bytecode, which is half of it.
RUN WHERENEXT_DATA_DIR=/tmp/trial wherenext demo --load \
    && python -c "import psycopg, sqlalchemy.dialects.postgresql, wherenext.app.api.server; \
from wherenext.recommender.recommender import Catalogue, Policy, Recommender; \
Recommender(Catalogue(Policy()), None).warm_up()" \
    && find /opt/wherenext/.venv/lib/*/*/torch /opt/wherenext/.venv/lib/*/*/sympy -name '*.pyc' -delete \
    && find /tmp -mindepth 1 -delete
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["wherenext", "serve", "--host", "0.0.0.0"]
