# Gives the worker an NVIDIA GPU. See docs/compose.md.
services:
  worker:
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  password:
    build:
      args:
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:?name the index of a CUDA build of torch}
