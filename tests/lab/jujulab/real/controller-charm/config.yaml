options:
  is-juju: {type: boolean}
  controller-url: {type: string}
  identity-provider-url: {type: string}
