from spacy_crup.cli import main

if __name__ == "__main__":
    main()
