title: "spacy-crup: continual and few-shot NER"
description: >
  The experiments of CRUP (Liu et al., AAAI 2024) and of few-shot class-incremental NER (Wang et
  al., ACL 2022), with their baselines. Run a workflow with `spacy project run ci-conll`, and
  change a variable with `spacy project run ci-conll . --vars.limit 500`. Results, tables and plots
  go to metrics/. See benchmarks/README.md.

vars:
  # A folder of corpora to copy from, in place of a download. OntoNotes has no download.
  mirror: ""
  # The most sentences in a task and in a test set. 0 is no cap.
  limit: 0
  encoder: "sentence-transformers/all-MiniLM-L6-v2"
  # For the class-incremental, online and supervised workflows.
  config: "configs/crup_default.cfg"
  # For the few-shot workflows.
  few_shot_config: "configs/fscil_default.cfg"
  # The first order of CoNLL's types, and how many rows of its Latin square are run.
  order: "PER,LOC,ORG,MISC"
  orders: 1
  # The pipeline that learns new labels.
  base: "en_core_web_sm"
  # The dict folder of WordNet 3, for the priors.
  wordnet: "/usr/share/wordnet"
  seed: 0
  gpu_id: -1
  package_name: "crup_drugs"
  package_version: "0.1.0"

  # Parts that the commands share. They have no quotes, which Windows would pass on as text.
  run: "python -m benchmarks"
  model: "--encoder ${vars.encoder} --seed ${vars.seed} --gpu-id ${vars.gpu_id}"
  shared: "${vars.model} --limit ${vars.limit} --test-limit ${vars.limit} --cache training/features"
  crup: "--config ${vars.config} ${vars.shared}"
  fscil: "--config ${vars.few_shot_config} ${vars.shared}"
  conll: "corpus/conll2003 --labels ${vars.order} --orders ${vars.orders} ${vars.crup}"
  # Beside the baselines, which have neither, ours gets no prior and no ordinary text: xx has none.
  alone: "--set prior=null --lang xx"
  ontonotes: "corpus/ontonotes5 --labels ORG,PERSON,GPE,DATE,CARDINAL,NORP ${vars.crup}"
  stock: "assets/corpora --base ${vars.base} ${vars.model} --cache training/features"
  train_prior: >-
    python -m spacy_crup train-prior assets/corpora/fewnerd assets/corpora/wnut17
    assets/corpora/multiconer2/en_train.txt.gz assets/corpora/sgd/utterances.jsonl.gz
    --wordnet ${vars.wordnet} --seed ${vars.seed} --gpu-id ${vars.gpu_id}
  drugs: "${vars.base} corpus/drugs ${vars.shared}"

directories: [assets, corpus, training, metrics, packages]

workflows:
  suite: [get-suite, run-suite, report]
  trust: [get-drugs, get-ontonotes, run-trust, report]
  schema: [get-suite, run-schema, report]
  languages: [run-languages, report]
  prior: [get-prior-corpora, train-fast]
  prior-accurate: [get-prior-corpora, train-accurate]
  prior-multilingual: [get-prior-corpora, train-multilingual]
  sample: [slices-sample]
  ci-conll: [get-conll, slices-conll, report]
  ci-ontonotes: [get-ontonotes, slices-ontonotes, report]
  ci-fewnerd-8: [get-fewnerd, slices-fewnerd-8, report]
  ci-fewnerd-66: [get-fewnerd, slices-fewnerd-66, report]
  ci-stackoverflow: [get-stackoverflow, slices-stackoverflow, report]
  greedy-conll: [get-conll, greedy-slices-conll, report]
  baselines-conll: [get-conll, taggers-conll, shot-taggers-conll, report]
  online: [get-conll, online-conll, report]
  supervised: [get-fewnerd, get-stackoverflow, supervised-both, report]
  few-shot-conll: [get-conll, shots-conll, report]
  few-shot-ontonotes: [get-ontonotes, shots-ontonotes, report]
  add-label: [get-drugs, add-drug, report]
  views: [get-conll, views-conll, report]
  package: [get-drugs, build-package]

commands:
  - name: get-conll
    help: Fetch, verify and convert CoNLL-2003
    script:
      - ${vars.run} fetch conll2003 --mirror "${vars.mirror}"
      - ${vars.run} convert assets/corpora/conll2003 -o corpus/conll2003
    outputs: [corpus/conll2003]

  - name: get-ontonotes
    help: Convert your own licensed copy of OntoNotes
    script:
      - ${vars.run} fetch ontonotes5 --mirror "${vars.mirror}"
      - ${vars.run} convert assets/corpora/ontonotes5 -o corpus/ontonotes5
    outputs: [corpus/ontonotes5]

  - name: get-fewnerd
    help: Fetch and convert Few-NERD
    script:
      - ${vars.run} fetch fewnerd --mirror "${vars.mirror}"
      - ${vars.run} convert assets/corpora/fewnerd -o corpus/fewnerd
    outputs: [corpus/fewnerd]

  - name: get-stackoverflow
    help: Fetch, verify and convert StackOverflow
    script:
      - ${vars.run} fetch stackoverflow --mirror "${vars.mirror}"
      - ${vars.run} convert assets/corpora/stackoverflow -o corpus/stackoverflow
    outputs: [corpus/stackoverflow]

  - name: get-drugs
    help: Fetch, verify and convert the drugs corpus
    script:
      - ${vars.run} fetch drugs --mirror "${vars.mirror}"
      - ${vars.run} convert assets/corpora/drugs -o corpus/drugs
    outputs: [corpus/drugs]

  - name: get-suite
    help: Fetch and verify the corpora of the label suite
    script:
      - ${vars.run} fetch drugs --mirror "${vars.mirror}"
      - ${vars.run} fetch food --mirror "${vars.mirror}"
      - ${vars.run} fetch crossner_ai --mirror "${vars.mirror}"
      - ${vars.run} fetch crossner_literature --mirror "${vars.mirror}"
      - ${vars.run} fetch crossner_music --mirror "${vars.mirror}"
      - ${vars.run} fetch mit_movie --mirror "${vars.mirror}"
      - ${vars.run} fetch stackoverflow --mirror "${vars.mirror}"
    no_skip: true

  - name: run-suite
    help: The base learns each of twelve labels, beside an entity ruler and a new ner
    script:
      - ${vars.run} suite ${vars.stock} -o metrics/suite.json
    no_skip: true

  - name: run-trust
    help: What typed examples, single corrections and sittings cost the base
    script:
      - ${vars.run} trust ${vars.stock} --test-limit ${vars.limit} -o metrics/trust.json
    no_skip: true

  - name: run-schema
    help: Whole schemas, labels that touch or nest, and one label over many calls
    script:
      - ${vars.run} schema ${vars.stock} --test-limit ${vars.limit} -o metrics/schema.json
    no_skip: true

  - name: run-languages
    help: A blank pipeline learns each of four labels in five languages, from your own copy of xSID
    script:
      - ${vars.run} fetch xsid --mirror "${vars.mirror}"
      - ${vars.run} languages assets/corpora --seed ${vars.seed} --gpu-id ${vars.gpu_id} -o metrics/languages.json
    no_skip: true

  - name: get-prior-corpora
    help: Fetch the corpora that the shipped priors are trained on
    script:
      - ${vars.run} fetch fewnerd --mirror "${vars.mirror}"
      - ${vars.run} fetch wnut17 --mirror "${vars.mirror}"
      - ${vars.run} fetch multiconer2 --mirror "${vars.mirror}"
      - ${vars.run} fetch sgd --mirror "${vars.mirror}"
    no_skip: true

  - name: train-fast
    help: Rebuild the prior of the fast encoder
    script:
      - ${vars.train_prior} --encoder fast --tune-encoder -o training/fast.safetensors
    outputs: [training/fast.safetensors]

  - name: train-accurate
    help: Rebuild the prior of the accurate encoder
    script:
      - ${vars.train_prior} --encoder accurate --words 520000 --steps 2200 -o training/accurate.safetensors
    outputs: [training/accurate.safetensors]

  - name: train-multilingual
    help: Rebuild the prior of the multilingual encoder
    script:
      - >-
        ${vars.train_prior} --encoder multilingual --words 350000 --least-gain 0.05 --steps 1800
        --foreign assets/corpora/multiconer2/de_train.txt.gz --foreign assets/corpora/multiconer2/sv_train.txt.gz
        --foreign assets/corpora/multiconer2/hi_train.txt.gz --foreign assets/corpora/multiconer2/bn_train.txt.gz
        --foreign assets/corpora/multiconer2/zh_train.txt.gz -o training/multilingual.safetensors
    outputs: [training/multilingual.safetensors]

  - name: slices-conll
    help: Learn CoNLL-2003 task by task, and then jointly
    script:
      - ${vars.run} slices ${vars.conll} -o metrics/slices-conll.json
      - ${vars.run} slices ${vars.conll} --method joint -o metrics/joint-conll.json
    deps: [corpus/conll2003, "${vars.config}"]
    outputs: [metrics/joint-conll.json]

  - name: slices-ontonotes
    help: Learn OntoNotes-6 task by task, and then jointly
    script:
      - ${vars.run} slices ${vars.ontonotes} -o metrics/slices-ontonotes.json
      - ${vars.run} slices ${vars.ontonotes} --method joint -o metrics/joint-ontonotes.json
    deps: [corpus/ontonotes5, "${vars.config}"]
    outputs: [metrics/joint-ontonotes.json]

  - name: slices-fewnerd-8
    help: Learn Few-NERD-8 task by task, and then jointly
    script:
      - ${vars.run} slices corpus/fewnerd --coarse ${vars.crup} -o metrics/slices-fewnerd-8.json
      - ${vars.run} slices corpus/fewnerd --coarse ${vars.crup} --method joint -o metrics/joint-fewnerd-8.json
    deps: [corpus/fewnerd, "${vars.config}"]
    outputs: [metrics/joint-fewnerd-8.json]

  - name: slices-fewnerd-66
    help: Learn Few-NERD-66 task by task, and then jointly
    script:
      - ${vars.run} slices corpus/fewnerd --evaluate-at 60 ${vars.crup} --evaluate-every 10 -o metrics/slices-fewnerd-66.json
      - ${vars.run} slices corpus/fewnerd --evaluate-at 60 ${vars.crup} --method joint -o metrics/joint-fewnerd-66.json
    deps: [corpus/fewnerd, "${vars.config}"]
    outputs: [metrics/joint-fewnerd-66.json]

  - name: slices-stackoverflow
    help: Learn StackOverflow-19 task by task, and then jointly
    script:
      - ${vars.run} slices corpus/stackoverflow --top 19 --evaluate-at 18 ${vars.crup} -o metrics/slices-stackoverflow.json
      - ${vars.run} slices corpus/stackoverflow --top 19 --evaluate-at 18 ${vars.crup} --method joint -o metrics/joint-stackoverflow.json
    deps: [corpus/stackoverflow, "${vars.config}"]
    outputs: [metrics/joint-stackoverflow.json]

  - name: greedy-slices-conll
    help: Learn CoNLL-2003 from greedy slices
    script:
      - ${vars.run} slices corpus/conll2003 --greedy ${vars.crup} -o metrics/greedy-slices-conll.json
    deps: [corpus/conll2003, "${vars.config}"]
    outputs: [metrics/greedy-slices-conll.json]

  - name: taggers-conll
    help: Every baseline on the slices of CoNLL-2003
    script:
      - ${vars.run} slices ${vars.conll} ${vars.alone} --name no-prior -o metrics/slices-conll-no-prior.json
      - ${vars.run} slices ${vars.conll} --method bert-tagger -o metrics/slices-conll-bert-tagger.json
      - ${vars.run} slices ${vars.conll} --method fine-tuning -o metrics/slices-conll-fine-tuning.json
      - ${vars.run} slices ${vars.conll} --method extend-ner -o metrics/slices-conll-extend-ner.json
      - ${vars.run} slices ${vars.conll} --method add-ner -o metrics/slices-conll-add-ner.json
      - ${vars.run} slices ${vars.conll} --method pseudo-rehearsal -o metrics/slices-conll-pseudo-rehearsal.json
      - ${vars.run} slices ${vars.conll} --method gdumb -o metrics/slices-conll-gdumb.json
      - ${vars.run} slices ${vars.conll} --method ewc -o metrics/slices-conll-ewc.json
      - ${vars.run} slices ${vars.conll} --method l-and-r -o metrics/slices-conll-l-and-r.json
      - ${vars.run} slices ${vars.conll} --method cope -o metrics/slices-conll-cope.json
      - ${vars.run} slices ${vars.conll} --method oddl -o metrics/slices-conll-oddl.json
      - ${vars.run} slices ${vars.conll} --method dsdm -o metrics/slices-conll-dsdm.json
      - ${vars.run} slices ${vars.conll} ${vars.alone} --method crup-ewc -o metrics/slices-conll-crup-ewc.json
      - ${vars.run} slices ${vars.conll} ${vars.alone} --method crup-si -o metrics/slices-conll-crup-si.json
    deps: [corpus/conll2003, "${vars.config}"]
    outputs: [metrics/slices-conll-crup-si.json]

  - name: online-conll
    help: One pass over CoNLL-2003, with baselines
    script:
      - ${vars.run} online ${vars.conll} ${vars.alone} --method ours -o metrics/online-conll-ours.json
      - ${vars.run} online ${vars.conll} --method fine-tuning --set learn.mention_weight=1 -o metrics/online-conll-fine-tuning.json
      - ${vars.run} online ${vars.conll} --method ewc --set learn.mention_weight=1 --set baseline.strength=1 -o metrics/online-conll-ewc.json
      - ${vars.run} online ${vars.conll} --method gdumb -o metrics/online-conll-gdumb.json
      - ${vars.run} online ${vars.conll} --method l-and-r --set learn.mention_weight=1 -o metrics/online-conll-l-and-r.json
      - ${vars.run} online ${vars.conll} --method cope --set baseline.momentum=0.9 -o metrics/online-conll-cope.json
      - ${vars.run} online ${vars.conll} --method oddl --set learn.mention_weight=1 --set baseline.threshold=0.5 -o metrics/online-conll-oddl.json
      - ${vars.run} online ${vars.conll} --method dsdm -o metrics/online-conll-dsdm.json
      - ${vars.run} online ${vars.conll} ${vars.alone} --method crup-ewc -o metrics/online-conll-crup-ewc.json
      - ${vars.run} online ${vars.conll} ${vars.alone} --method crup-si -o metrics/online-conll-crup-si.json
    deps: [corpus/conll2003, "${vars.config}"]
    outputs: [metrics/online-conll-crup-si.json]

  - name: supervised-both
    help: Learn Few-NERD-66 and StackOverflow-19, each in one task
    script:
      - ${vars.run} supervised corpus/fewnerd ${vars.crup} -o metrics/supervised-fewnerd.json
      - ${vars.run} supervised corpus/stackoverflow --top 19 ${vars.crup} -o metrics/supervised-stackoverflow.json
    deps: [corpus/fewnerd, corpus/stackoverflow, "${vars.config}"]
    outputs: [metrics/supervised-stackoverflow.json]

  - name: shots-conll
    help: 5 and 10 shots of each CoNLL type, in eight orders
    script:
      - ${vars.run} few-shot corpus/conll2003 ${vars.fscil} -o metrics/shots-conll.json
    deps: [corpus/conll2003, "${vars.few_shot_config}"]
    outputs: [metrics/shots-conll.json]

  - name: shot-taggers-conll
    help: The few-shot baselines on CoNLL-2003
    script:
      - ${vars.run} few-shot corpus/conll2003 ${vars.fscil} --method extend-ner -o metrics/shots-conll-extend-ner.json
      - ${vars.run} few-shot corpus/conll2003 ${vars.fscil} --method ewc -o metrics/shots-conll-ewc.json
      - ${vars.run} few-shot corpus/conll2003 ${vars.fscil} --method fsll -o metrics/shots-conll-fsll.json
      - ${vars.run} few-shot corpus/conll2003 ${vars.fscil} --method as-dfd -o metrics/shots-conll-as-dfd.json
      - ${vars.run} few-shot corpus/conll2003 ${vars.fscil} --method l-tapnet -o metrics/shots-conll-l-tapnet.json
    deps: [corpus/conll2003, "${vars.few_shot_config}"]
    outputs: [metrics/shots-conll-l-tapnet.json]

  - name: shots-ontonotes
    help: 5 shots of each OntoNotes type, in nine steps
    script:
      - ${vars.run} few-shot corpus/ontonotes5 --shots 5 ${vars.fscil} -o metrics/shots-ontonotes.json
    deps: [corpus/ontonotes5, "${vars.few_shot_config}"]
    outputs: [metrics/shots-ontonotes.json]

  - name: add-drug
    help: The base learns DRUG from 10, 50 and all mentions, by each recipe
    script:
      - ${vars.run} add-label ${vars.drugs} --method ours -o metrics/add-drug-ours.json
      - ${vars.run} add-label ${vars.drugs} --method resume -o metrics/add-drug-resume.json
      - ${vars.run} add-label ${vars.drugs} --method rehearsal -o metrics/add-drug-rehearsal.json
      - ${vars.run} add-label ${vars.drugs} --method second-ner -o metrics/add-drug-second-ner.json
      - ${vars.run} add-label ${vars.drugs} --method ruler -o metrics/add-drug-ruler.json
    deps: [corpus/drugs]
    outputs: [metrics/add-drug-ruler.json]

  - name: views-conll
    help: The distances among prototypes, and synthetic words beside real ones
    script:
      - ${vars.run} prototypes corpus/conll2003 --labels ${vars.order} ${vars.crup} -o metrics/prototypes-conll.json
      - ${vars.run} synthetic corpus/conll2003 --labels ${vars.order} ${vars.fscil} -o metrics/synthetic-conll.json
    deps: [corpus/conll2003, "${vars.config}", "${vars.few_shot_config}"]
    outputs: [metrics/synthetic-conll.json]

  - name: report
    help: Compare all results so far, in metrics/summary.md, summary.json and plots
    script:
      - ${vars.run} report metrics -o metrics
    no_skip: true

  - name: slices-sample
    help: Learn the bundled sample task by task, and then jointly
    script:
      - ${vars.run} slices assets/sample --config ${vars.config} ${vars.model} -o metrics/sample/slices.json
      - ${vars.run} slices assets/sample --config ${vars.config} ${vars.model} --method joint -o metrics/sample/joint.json
      - ${vars.run} report metrics/sample -o metrics/sample
    deps: [assets/sample, "${vars.config}"]
    outputs: [metrics/sample]

  - name: build-package
    help: Teach the base DRUG, and make that pipeline a wheel in packages/
    script:
      - python -m benchmarks.remove training/drugs-model
      - >-
        python -m spacy_crup learn ${vars.base} corpus/drugs/train.spacy --dev corpus/drugs/test.spacy
        ${vars.model} --output training/drugs-model
      - >-
        python -m spacy package training/drugs-model packages --name ${vars.package_name}
        --version ${vars.package_version} --build wheel --force
    deps: [corpus/drugs]
    outputs: [packages]
