# A real npm project needs no config. This one swaps the install and the build for a script that
# serves the declarations in src/tools.ts, so that the demo works offline.
servers:
  - name: notes
    install: ""
    build: ""
    start: sh recorded/replay.sh
