"""`python -m wherenext.app.cli`, which is `wherenext` without the installed script."""

from wherenext.app.cli.main import main

if __name__ == "__main__":
    main()
