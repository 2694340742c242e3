title: "spacy-crup: continual and few-shot NER"
description: >
  The experiments of CRUP (Liu et al., AAAI 2024) and of few-shot class-incremental NER (Wang et
  al., ACL 2022), with their baselines. Run a workflow with `spacy project run ci-conll`, and
  change a variable with `spacy project run ci-conll . --vars.limit 500`. Results, tables and plots
  go to metrics/. See docs/experiments.md.

vars:
  # A folder with conll2003/, ontonotes5/, fewnerd/, stackoverflow/ or drugs/, used in place of a
  # download. OntoNotes can only come from here, or from assets/corpora/ontonotes5/.
  mirror: ""
  # The most sentences in a task and in a test set. 0 is no cap.
  limit: 0
  encoder: "sentence-transformers/all-MiniLM-L6-v2"
  # For the class-incremental, online and supervised workflows.
  config: "configs/crup_default.cfg"
  # For the few-shot and add-a-label workflows.
  few_shot_config: "configs/fscil_default.cfg"
  # The first order of CoNLL's types, and how many rows of its Latin square are run.
  order: "PER,LOC,ORG,MISC"
  orders: 1
  # The pipeline that learns DRUG.
  base: "en_core_web_sm"
  seed: 0
  gpu_id: -1
  package_name: "crup_drugs"
  package_version: "0.1.0"

  # Parts that the commands share.
  benchmark: "python -m spacy_crup benchmark"
  shared: >-
    --encoder '${vars.encoder}' --limit ${vars.limit} --test-limit ${vars.limit}
    --seed ${vars.seed} --gpu-id ${vars.gpu_id} --cache training/features
  ontonotes_types: "ORG,PERSON,GPE,DATE,CARDINAL,NORP"

directories: ["assets", "corpus", "training", "metrics", "packages"]

workflows:
  sample:
    - sample-slices
    - sample-joint
    - sample-report
  ci-conll:
    - fetch-conll
    - convert-conll
    - slices-conll
    - joint-conll
    - report
  ci-ontonotes:
    - fetch-ontonotes
    - convert-ontonotes
    - slices-ontonotes
    - joint-ontonotes
    - report
  ci-fewnerd-8:
    - fetch-fewnerd
    - convert-fewnerd
    - slices-fewnerd-8
    - joint-fewnerd-8
    - report
  ci-fewnerd-66:
    - fetch-fewnerd
    - convert-fewnerd
    - slices-fewnerd-66
    - joint-fewnerd-66
    - report
  ci-stackoverflow:
    - fetch-stackoverflow
    - convert-stackoverflow
    - slices-stackoverflow
    - joint-stackoverflow
    - report
  greedy-conll:
    - fetch-conll
    - convert-conll
    - greedy-slices-conll
    - report
  baselines-conll:
    - fetch-conll
    - convert-conll
    - slices-conll-bert-tagger
    - slices-conll-fine-tuning
    - slices-conll-extend-ner
    - slices-conll-add-ner
    - slices-conll-pseudo-rehearsal
    - slices-conll-gdumb
    - slices-conll-ewc
    - report
  online:
    - fetch-conll
    - convert-conll
    - online-conll-ours
    - online-conll-fine-tuning
    - online-conll-ewc
    - online-conll-gdumb
    - report
  supervised:
    - fetch-fewnerd
    - convert-fewnerd
    - fetch-stackoverflow
    - convert-stackoverflow
    - supervised-fewnerd
    - supervised-stackoverflow
    - report
  few-shot-conll:
    - fetch-conll
    - convert-conll
    - shots-conll
    - report
  few-shot-ontonotes:
    - fetch-ontonotes
    - convert-ontonotes
    - shots-ontonotes
    - report
  add-label:
    - fetch-drugs
    - convert-drugs
    - add-drug-ours
    - add-drug-resume
    - add-drug-rehearsal
    - add-drug-second-ner
    - add-drug-ruler
    - report
  views:
    - fetch-conll
    - convert-conll
    - prototypes-conll
    - synthetic-conll
    - report
  package:
    - fetch-drugs
    - convert-drugs
    - learn-drug
    - build-package

commands:
  - name: fetch-conll
    help: "Show the terms of CoNLL-2003, fetch what is missing, and verify it"
    script:
      - ${vars.benchmark} fetch conll2003 --mirror "${vars.mirror}"
    no_skip: true

  - name: convert-conll
    help: "Convert CoNLL-2003 to .spacy files"
    script:
      - ${vars.benchmark} convert assets/corpora/conll2003 --output corpus/conll2003
    deps: ["assets/corpora/conll2003"]
    outputs: ["corpus/conll2003"]

  - name: fetch-ontonotes
    help: "Take OntoNotes from your own licensed copy"
    script:
      - ${vars.benchmark} fetch ontonotes5 --mirror "${vars.mirror}"
    no_skip: true

  - name: convert-ontonotes
    help: "Convert OntoNotes to .spacy files"
    script:
      - ${vars.benchmark} convert assets/corpora/ontonotes5 --output corpus/ontonotes5
    deps: ["assets/corpora/ontonotes5"]
    outputs: ["corpus/ontonotes5"]

  - name: fetch-fewnerd
    help: "Show the terms of Few-NERD, fetch what is missing, and verify it"
    script:
      - ${vars.benchmark} fetch fewnerd --mirror "${vars.mirror}"
    no_skip: true

  - name: convert-fewnerd
    help: "Convert Few-NERD to .spacy files"
    script:
      - ${vars.benchmark} convert assets/corpora/fewnerd --output corpus/fewnerd
    deps: ["assets/corpora/fewnerd"]
    outputs: ["corpus/fewnerd"]

  - name: fetch-stackoverflow
    help: "Show the terms of StackOverflow, fetch what is missing, and verify it"
    script:
      - ${vars.benchmark} fetch stackoverflow --mirror "${vars.mirror}"
    no_skip: true

  - name: convert-stackoverflow
    help: "Convert StackOverflow to .spacy files"
    script:
      - ${vars.benchmark} convert assets/corpora/stackoverflow --output corpus/stackoverflow
    deps: ["assets/corpora/stackoverflow"]
    outputs: ["corpus/stackoverflow"]

  - name: fetch-drugs
    help: "Show the terms of the drugs corpus, fetch what is missing, and verify it"
    script:
      - ${vars.benchmark} fetch drugs --mirror "${vars.mirror}"
    no_skip: true

  - name: convert-drugs
    help: "Convert the drugs corpus to .spacy files"
    script:
      - ${vars.benchmark} convert assets/corpora/drugs --output corpus/drugs
    deps: ["assets/corpora/drugs"]
    outputs: ["corpus/drugs"]

  - name: slices-conll
    help: "Learn CoNLL-2003 task by task, and score each step"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll.json
        --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll.json"]

  - name: joint-conll
    help: "Learn CoNLL-2003 in one task, as the upper bound"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/joint-conll.json
        --method joint --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/joint-conll.json"]

  - name: slices-ontonotes
    help: "Learn OntoNotes-6 task by task, and score each step"
    script:
      - >-
        ${vars.benchmark} slices corpus/ontonotes5 --output metrics/slices-ontonotes.json
        --labels ${vars.ontonotes_types}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/ontonotes5", "${vars.config}"]
    outputs: ["metrics/slices-ontonotes.json"]

  - name: joint-ontonotes
    help: "Learn OntoNotes-6 in one task, as the upper bound"
    script:
      - >-
        ${vars.benchmark} slices corpus/ontonotes5 --output metrics/joint-ontonotes.json
        --method joint --labels ${vars.ontonotes_types}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/ontonotes5", "${vars.config}"]
    outputs: ["metrics/joint-ontonotes.json"]

  - name: slices-fewnerd-8
    help: "Learn Few-NERD-8 task by task, and score each step"
    script:
      - >-
        ${vars.benchmark} slices corpus/fewnerd --output metrics/slices-fewnerd-8.json
        --coarse
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/fewnerd", "${vars.config}"]
    outputs: ["metrics/slices-fewnerd-8.json"]

  - name: joint-fewnerd-8
    help: "Learn Few-NERD-8 in one task, as the upper bound"
    script:
      - >-
        ${vars.benchmark} slices corpus/fewnerd --output metrics/joint-fewnerd-8.json
        --method joint --coarse
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/fewnerd", "${vars.config}"]
    outputs: ["metrics/joint-fewnerd-8.json"]

  - name: slices-fewnerd-66
    help: "Learn Few-NERD-66 task by task, and score each step"
    script:
      - >-
        ${vars.benchmark} slices corpus/fewnerd --output metrics/slices-fewnerd-66.json
        --evaluate-every 10 --evaluate-at 60
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/fewnerd", "${vars.config}"]
    outputs: ["metrics/slices-fewnerd-66.json"]

  - name: joint-fewnerd-66
    help: "Learn Few-NERD-66 in one task, as the upper bound"
    script:
      - >-
        ${vars.benchmark} slices corpus/fewnerd --output metrics/joint-fewnerd-66.json
        --method joint --evaluate-at 60
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/fewnerd", "${vars.config}"]
    outputs: ["metrics/joint-fewnerd-66.json"]

  - name: slices-stackoverflow
    help: "Learn StackOverflow-19 task by task, and score each step"
    script:
      - >-
        ${vars.benchmark} slices corpus/stackoverflow --output metrics/slices-stackoverflow.json
        --top 19 --evaluate-at 18
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/stackoverflow", "${vars.config}"]
    outputs: ["metrics/slices-stackoverflow.json"]

  - name: joint-stackoverflow
    help: "Learn StackOverflow-19 in one task, as the upper bound"
    script:
      - >-
        ${vars.benchmark} slices corpus/stackoverflow --output metrics/joint-stackoverflow.json
        --method joint --top 19 --evaluate-at 18
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/stackoverflow", "${vars.config}"]
    outputs: ["metrics/joint-stackoverflow.json"]

  - name: greedy-slices-conll
    help: "Learn CoNLL-2003 from greedy slices"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/greedy-slices-conll.json
        --greedy
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/greedy-slices-conll.json"]

  - name: slices-conll-bert-tagger
    help: "A baseline on CoNLL-2003: bert-tagger"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-bert-tagger.json
        --method bert-tagger --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-bert-tagger.json"]

  - name: slices-conll-fine-tuning
    help: "A baseline on CoNLL-2003: fine-tuning"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-fine-tuning.json
        --method fine-tuning --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-fine-tuning.json"]

  - name: slices-conll-extend-ner
    help: "A baseline on CoNLL-2003: extend-ner"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-extend-ner.json
        --method extend-ner --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-extend-ner.json"]

  - name: slices-conll-add-ner
    help: "A baseline on CoNLL-2003: add-ner"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-add-ner.json
        --method add-ner --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-add-ner.json"]

  - name: slices-conll-pseudo-rehearsal
    help: "A baseline on CoNLL-2003: pseudo-rehearsal"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-pseudo-rehearsal.json
        --method pseudo-rehearsal --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-pseudo-rehearsal.json"]

  - name: slices-conll-gdumb
    help: "A baseline on CoNLL-2003: gdumb"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-gdumb.json
        --method gdumb --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-gdumb.json"]

  - name: slices-conll-ewc
    help: "A baseline on CoNLL-2003: ewc"
    script:
      - >-
        ${vars.benchmark} slices corpus/conll2003 --output metrics/slices-conll-ewc.json
        --method ewc --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/slices-conll-ewc.json"]

  - name: online-conll-ours
    help: "One pass over CoNLL-2003: ours"
    script:
      - >-
        ${vars.benchmark} online corpus/conll2003 --output metrics/online-conll-ours.json
        --method ours --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/online-conll-ours.json"]

  - name: online-conll-fine-tuning
    help: "One pass over CoNLL-2003: fine-tuning"
    script:
      - >-
        ${vars.benchmark} online corpus/conll2003 --output metrics/online-conll-fine-tuning.json
        --method fine-tuning --labels "${vars.order}" --orders ${vars.orders}
        --set learn.mention_weight=1
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/online-conll-fine-tuning.json"]

  - name: online-conll-ewc
    help: "One pass over CoNLL-2003: ewc"
    script:
      - >-
        ${vars.benchmark} online corpus/conll2003 --output metrics/online-conll-ewc.json
        --method ewc --labels "${vars.order}" --orders ${vars.orders}
        --set learn.mention_weight=1 --set baseline.strength=1
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/online-conll-ewc.json"]

  - name: online-conll-gdumb
    help: "One pass over CoNLL-2003: gdumb"
    script:
      - >-
        ${vars.benchmark} online corpus/conll2003 --output metrics/online-conll-gdumb.json
        --method gdumb --labels "${vars.order}" --orders ${vars.orders}
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/online-conll-gdumb.json"]

  - name: supervised-fewnerd
    help: "Learn Few-NERD-66 in one task"
    script:
      - >-
        ${vars.benchmark} supervised corpus/fewnerd --output metrics/supervised-fewnerd.json
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/fewnerd", "${vars.config}"]
    outputs: ["metrics/supervised-fewnerd.json"]

  - name: supervised-stackoverflow
    help: "Learn StackOverflow-19 in one task"
    script:
      - >-
        ${vars.benchmark} supervised corpus/stackoverflow --output metrics/supervised-stackoverflow.json
        --top 19
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/stackoverflow", "${vars.config}"]
    outputs: ["metrics/supervised-stackoverflow.json"]

  - name: shots-conll
    help: "5 and 10 shots of each CoNLL type, in the paper's eight orders"
    script:
      - >-
        ${vars.benchmark} few-shot corpus/conll2003 --output metrics/shots-conll.json
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.few_shot_config}"]
    outputs: ["metrics/shots-conll.json"]

  - name: shots-ontonotes
    help: "5 shots of each OntoNotes type, in nine steps"
    script:
      - >-
        ${vars.benchmark} few-shot corpus/ontonotes5 --output metrics/shots-ontonotes.json
        --shots 5
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/ontonotes5", "${vars.few_shot_config}"]
    outputs: ["metrics/shots-ontonotes.json"]

  - name: add-drug-ours
    help: "The base learns DRUG from 10, 50 and all mentions: ours"
    script:
      - >-
        ${vars.benchmark} add-label "${vars.base}" corpus/drugs --output metrics/add-drug-ours.json
        --method ours
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/drugs", "${vars.few_shot_config}"]
    outputs: ["metrics/add-drug-ours.json"]

  - name: add-drug-resume
    help: "The base learns DRUG from 10, 50 and all mentions: resume"
    script:
      - >-
        ${vars.benchmark} add-label "${vars.base}" corpus/drugs --output metrics/add-drug-resume.json
        --method resume
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/drugs", "${vars.few_shot_config}"]
    outputs: ["metrics/add-drug-resume.json"]

  - name: add-drug-rehearsal
    help: "The base learns DRUG from 10, 50 and all mentions: rehearsal"
    script:
      - >-
        ${vars.benchmark} add-label "${vars.base}" corpus/drugs --output metrics/add-drug-rehearsal.json
        --method rehearsal
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/drugs", "${vars.few_shot_config}"]
    outputs: ["metrics/add-drug-rehearsal.json"]

  - name: add-drug-second-ner
    help: "The base learns DRUG from 10, 50 and all mentions: second-ner"
    script:
      - >-
        ${vars.benchmark} add-label "${vars.base}" corpus/drugs --output metrics/add-drug-second-ner.json
        --method second-ner
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/drugs", "${vars.few_shot_config}"]
    outputs: ["metrics/add-drug-second-ner.json"]

  - name: add-drug-ruler
    help: "The base learns DRUG from 10, 50 and all mentions: ruler"
    script:
      - >-
        ${vars.benchmark} add-label "${vars.base}" corpus/drugs --output metrics/add-drug-ruler.json
        --method ruler
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/drugs", "${vars.few_shot_config}"]
    outputs: ["metrics/add-drug-ruler.json"]

  - name: prototypes-conll
    help: "The distances among crup_ner's prototypes"
    script:
      - >-
        ${vars.benchmark} prototypes corpus/conll2003 --output metrics/prototypes-conll.json
        --labels "${vars.order}"
        --config "${vars.config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.config}"]
    outputs: ["metrics/prototypes-conll.json"]

  - name: synthetic-conll
    help: "fscil_crf_ner's synthetic words beside real ones"
    script:
      - >-
        ${vars.benchmark} synthetic corpus/conll2003 --output metrics/synthetic-conll.json
        --labels "${vars.order}"
        --config "${vars.few_shot_config}" ${vars.shared}
    deps: ["corpus/conll2003", "${vars.few_shot_config}"]
    outputs: ["metrics/synthetic-conll.json"]

  - name: report
    help: "Compare all results so far: metrics/summary.json, summary.md and plots"
    script:
      - ${vars.benchmark} report metrics --output metrics
    no_skip: true

  - name: sample-slices
    help: "Learn the bundled sample task by task"
    script:
      - >-
        ${vars.benchmark} slices assets/sample --output metrics/sample/slices.json
        --encoder "${vars.encoder}" --config "${vars.config}" --seed ${vars.seed}
        --gpu-id ${vars.gpu_id}
    deps: ["assets/sample", "${vars.config}"]
    outputs: ["metrics/sample/slices.json"]

  - name: sample-joint
    help: "Learn the bundled sample in one task"
    script:
      - >-
        ${vars.benchmark} slices assets/sample --output metrics/sample/joint.json --method joint
        --encoder "${vars.encoder}" --config "${vars.config}" --seed ${vars.seed}
        --gpu-id ${vars.gpu_id}
    deps: ["assets/sample", "${vars.config}"]
    outputs: ["metrics/sample/joint.json"]

  - name: sample-report
    help: "Compare the sample's results"
    script:
      - ${vars.benchmark} report metrics/sample --output metrics/sample
    no_skip: true

  - name: learn-drug
    help: "Teach the base DRUG, from the whole training file"
    script:
      - python -c "import shutil; shutil.rmtree('training/drugs-model', ignore_errors=True)"
      - >-
        python -m spacy_crup learn "${vars.base}" corpus/drugs/train.spacy
        --dev corpus/drugs/test.spacy --output training/drugs-model
        --encoder "${vars.encoder}" --config "${vars.few_shot_config}" --seed ${vars.seed}
        --gpu-id ${vars.gpu_id}
    deps: ["corpus/drugs", "${vars.few_shot_config}"]
    outputs: ["training/drugs-model"]

  - name: build-package
    help: "Make that pipeline a wheel in packages/"
    script:
      - >-
        python -m spacy package training/drugs-model packages --name ${vars.package_name}
        --version ${vars.package_version} --build wheel --force
    deps: ["training/drugs-model"]
    no_skip: true
