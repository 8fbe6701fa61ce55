# The image for cluster/rayjob.yaml. From the checkout: docker build -f cluster/Dockerfile -t YOUR.REGISTRY/fairsweep .
# It needs no CUDA base image: torch brings its own libraries, and Kubernetes mounts the driver.
FROM python:3.11-slim
# LightGBM needs libgomp, and KubeRay's health checks call wget.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 wget && rm -rf /var/lib/apt/lists/*
# Only the code is copied, so that no data or run in the checkout ends up in a registry.
WORKDIR /opt/fairsweep
COPY pyproject.toml constraints.txt README.md ./
COPY hook hook
COPY platform platform
COPY fairsweep fairsweep
COPY search_spaces search_spaces
COPY trainables trainables
RUN pip install --no-cache-dir -c constraints.txt .
WORKDIR /root
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off LD_LIBRARY_PATH=/usr/local/nvidia/lib64
