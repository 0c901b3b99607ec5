# An image that only tags: no torch, and the network's loops already compiled.
#
#     docker build --build-arg PIPELINE=training/model-best --tag tagger .
#     docker run --rm --interactive tagger < texts.txt > entities.jsonl
#
# For a pipeline from `train --optimize accuracy`, add --build-arg EXTRA=onnxruntime.
FROM python:3.11-slim
ARG PIPELINE=training/model-best
ARG EXTRA=""
# Tagging it compiles the loops. The pipeline must find an entity in it.
ARG SAMPLE="Anna Smith works in London. Smith likes London."

# The machine code then runs on any x86 processor with AVX2, not only on the one that builds it.
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""

WORKDIR /source
COPY requirements.txt requirements-serving.txt setup.cfg pyproject.toml README.md LICENSE ./
COPY spacy_reliable_ner spacy_reliable_ner
RUN pip install --no-cache-dir --requirement requirements-serving.txt $EXTRA \
    && pip install --no-cache-dir --no-deps .

WORKDIR /app
COPY $PIPELINE pipeline
RUN python -c "import spacy, sys; assert spacy.load('pipeline')(sys.argv[1]).ents, 'Set SAMPLE'" "$SAMPLE"

USER nobody
ENTRYPOINT ["reliable-ner", "tag", "pipeline"]
CMD ["-", "-"]
