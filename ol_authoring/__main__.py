"""`python -m ol_authoring`, the same as `ol-authoring`."""

from ol_authoring._cli import main

if __name__ == "__main__":
    main()
