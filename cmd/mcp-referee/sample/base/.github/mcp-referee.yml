# A real npm project needs no config. This one swaps the install and the build for a recording
# of what src/index.ts lists, so that the demo works offline.
servers:
  - name: notes
    install: ""
    build: ""
    start: sh recorded/replay.sh
