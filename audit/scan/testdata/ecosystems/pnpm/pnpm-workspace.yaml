packages: [names, server]
