packages: [openssh-server, sudo, curl, ca-certificates]
