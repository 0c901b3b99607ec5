title: "reliable_ner: from a corpus to a packaged name tagger"
description: >-
  Fetches and converts a corpus, then trains, calibrates, scores and packages a tagger.
  Set a variable as in: spacy project run all . --vars.dataset conll2002-nl --vars.gpu_id 0.
  See docs/reference/project.md.

vars:
  # sample, conll2002-nl, conll2002-es, wnut17, ontonotes or custom.
  # CoNLL-2002 is for research only: its terms allow no commercial use.
  # OntoNotes needs a licence from the LDC, and data_dir.
  dataset: "sample"
  # A local folder with the data set's files, in place of the download.
  data_dir: ""
  # For the data set "custom": your three files or folders, and their language.
  train: ""
  dev: ""
  test: ""
  lang: ""
  # Options of `reliable-ner convert`, without dashes: "genre=bc keep-labels=PER,ORG".
  convert_options: ""
  # A preset of `reliable-ner init-config`, or a .cfg file.
  config: "default"
  # Settings of the config, without dashes: "training.max_steps=500 system.seed=1".
  overrides: ""
  # A pipeline with word vectors, by name or path: nl_core_news_md, vectors/nl.
  vectors: ""
  # For the optional step "vectors": a corpus, or a file of existing vectors.
  vectors_source: ""
  # For the workflow "teach": unlabelled text, and a Hugging Face model, a spaCy pipeline or none.
  text: ""
  teacher: ""
  # Options of `reliable-ner distill`, without dashes: "input-format=lines max-words=200000".
  distill_options: ""
  gpu_id: -1
  # The version of the packaged pipeline, in three parts.
  version: "0.1.0"

workflows:
  all:
    - fetch
    - convert
    - config
    - train
    - calibrate
    - evaluate
    - package
    - show
  teach:
    - fetch
    - convert
    - config
    - distill
    - calibrate
    - evaluate
    - package
    - show

# A step is skipped when its script, deps and outputs are unchanged. Files that variables name
# cannot be deps, since a variable may be empty. So "fetch" and "config" always run, and write
# those files' digests into a JSON file on which the later steps depend.
#
# On Windows, weasel honours quotes only around a whole argument, and leaves them on. So quote
# "--name=value" whole, and only for `scripts`, whose run_step takes them off.
commands:
  - name: fetch
    help: "Find or download the data set, and verify it"
    script:
      - >-
        python -m scripts.fetch corpus/sources.json "--dataset=${vars.dataset}"
        "--data-dir=${vars.data_dir}" "--train=${vars.train}" "--dev=${vars.dev}"
        "--test=${vars.test}" "--lang=${vars.lang}"
    outputs:
      - corpus/sources.json
    no_skip: true

  - name: convert
    help: "Convert the three splits to spaCy's format"
    script:
      - python -m scripts.convert corpus/sources.json corpus "--options=${vars.convert_options}"
    deps:
      - corpus/sources.json
      - scripts/convert.py
    outputs:
      - corpus/train.spacy
      - corpus/dev.spacy
      - corpus/test.spacy

  - name: config
    help: "Write the training config, with the data set's language, the vectors and the overrides"
    script:
      - >-
        python -m scripts.configure corpus/sources.json training "--config=${vars.config}"
        "--vectors=${vars.vectors}" "--overrides=${vars.overrides}"
    deps:
      - corpus/sources.json
    outputs:
      - training/config.cfg
      - training/inputs.json
    no_skip: true

  - name: train
    help: "Train the tagger"
    script:
      - >-
        python -m spacy train training/config.cfg --output training
        --paths.train corpus/train.spacy --paths.dev corpus/dev.spacy --gpu-id ${vars.gpu_id}
    deps:
      - corpus/train.spacy
      - corpus/dev.spacy
      - training/config.cfg
      - training/inputs.json
    outputs:
      - training/model-best

  - name: distill
    help: "In place of train: also learn from text that a teacher labels. It keeps its own stages."
    script:
      - >-
        python -m scripts.distill corpus training "--text=${vars.text}" "--teacher=${vars.teacher}"
        "--options=${vars.distill_options}" --gpu-id=${vars.gpu_id}
    deps:
      - corpus/train.spacy
      - corpus/dev.spacy
      - training/config.cfg
    outputs:
      - training/model-best
    no_skip: true

  - name: calibrate
    help: "Fit the confidence scores to the development split"
    script:
      - >-
        python -m spacy_reliable_ner calibrate training/model-best corpus/dev.spacy
        training/model-calibrated --gpu-id ${vars.gpu_id}
    deps:
      - training/model-best
      - corpus/dev.spacy
    outputs:
      - training/model-calibrated

  - name: evaluate
    help: "Score the calibrated pipeline on the test split"
    script:
      - >-
        python -m spacy_reliable_ner evaluate training/model-calibrated corpus/test.spacy
        --train corpus/train.spacy --output metrics/${vars.dataset}.json --gpu-id ${vars.gpu_id}
    deps:
      - training/model-calibrated
      - corpus/train.spacy
      - corpus/test.spacy
    outputs:
      - "metrics/${vars.dataset}.json"
      - "metrics/${vars.dataset}.html"

  - name: package
    help: "Build a wheel of the calibrated pipeline"
    script:
      - >-
        python -m scripts.package corpus/sources.json training/model-calibrated
        "packages/${vars.dataset}" "--version=${vars.version}"
    deps:
      - corpus/sources.json
      - training/model-calibrated
      - scripts/package.py
    outputs:
      - "packages/${vars.dataset}"

  - name: show
    help: "Print the scores and a tagged example"
    script:
      - >-
        python -m scripts.show corpus/sources.json training/model-calibrated corpus/test.spacy
        "metrics/${vars.dataset}.json"
    deps:
      - corpus/sources.json
      - training/model-calibrated
      - corpus/test.spacy
      - "metrics/${vars.dataset}.json"

  - name: vectors
    help: "Optional: train or import vectors from vectors_source, into vectors/LANG"
    script:
      - >-
        python -m scripts.vectors vectors "--source=${vars.vectors_source}"
        "--dataset=${vars.dataset}" "--lang=${vars.lang}"
