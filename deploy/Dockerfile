# One image for both containers. From the top of the repository:
#   docker build -f deploy/Dockerfile -t berth .
# The base needs Python 3.11 or later, and pip.
ARG BASE=docker.io/library/python:3.11-slim

FROM $BASE AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/berth UV_PYTHON_DOWNLOADS=never
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra cel --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra cel --no-editable

FROM $BASE
COPY --from=build /opt/berth /opt/berth
# Karmada's manifests name these paths, so only their image has to change.
RUN ln -s /opt/berth/bin/berth-scheduler /bin/karmada-scheduler \
 && ln -s /opt/berth/bin/berth-estimator /bin/karmada-scheduler-estimator
ENV PATH=/opt/berth/bin:$PATH
USER 65532:65532
CMD ["berth-scheduler"]
