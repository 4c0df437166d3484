pause:
  description: Put this node on standby, so that its resources move away.
resume:
  description: Take this node off standby.
cleanup:
  description: Forget the failures of a resource.
  params:
    resource: {type: string, default: all, description: The resource's name.}
update-ring:
  description: On the leader, remove every node that has no unit.
  params:
    i-really-mean-it: {type: boolean, description: Must be true.}
  required: [i-really-mean-it]
delete-node-from-ring:
  description: On the leader, remove one node.
  params:
    node: {type: string, description: The node's host name.}
  required: [node]
