# A student's server, for a hub that starts containers. Build it from a release's student copy:
#   docker build -f deploy/Dockerfile -t transformer-course:week3 week3/student
FROM python:3.12-slim

# Set this to your hub's version.
ARG JUPYTERHUB=6.1.1

# PyTorch's CPU build, in a layer that a new week does not change.
COPY constraints.txt course_tools/bootstrap.py /tmp/
RUN pip install --no-cache-dir -c /tmp/constraints.txt --no-deps torch \
    --index-url "$(cd /tmp && python -c 'import bootstrap; print(bootstrap.TORCH_CPU_INDEX)')"

COPY . /tmp/course
RUN if [ -d /tmp/course/solutions/keys ]; then \
      echo "This is the instructor's copy, with every solution. Use a release's student folder."; \
      exit 1; \
    fi \
    && pip install --no-cache-dir -c /tmp/constraints.txt /tmp/course \
    && pip install --no-cache-dir "jupyterhub==$JUPYTERHUB"

# The name and the number that DockerSpawner and the Helm chart expect. Mount a volume on the home.
RUN useradd --create-home --uid 1000 jovyan
USER 1000
WORKDIR /home/jovyan
ENV HOME=/home/jovyan SHELL=/bin/bash OMP_NUM_THREADS=2
CMD ["course", "start", "/home/jovyan/transformers", "--hub", "--"]
