"""`python -m ncrft_allennlp` is the `ncrft` command."""

if __name__ == "__main__":  # AllenNLP's --include-package imports this module too
    from ncrft_allennlp.cli.main import main

    raise SystemExit(main())
