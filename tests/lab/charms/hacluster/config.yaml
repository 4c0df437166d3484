options:
  cluster_count:
    type: int
    default: 3
    description: How many units must be ready before the cluster forms.
  maintenance-mode:
    type: boolean
    default: false
    description: Whether Pacemaker leaves every resource as it is.
  no_quorum_policy:
    type: string
    default: stop
    description: What a partition without quorum does (stop, ignore, freeze or suicide).
  failure_timeout:
    type: int
    default: 180
    description: Seconds until a resource's failure is forgotten.
  cluster_recheck_interval:
    type: int
    default: 60
    description: Seconds between Pacemaker's unprompted looks at the cluster.
  stop-fails:
    type: boolean
    default: false
    description: Whether `stop` and `update-ring` fail once they have deleted a node.
  wait-hangs:
    type: boolean
    default: false
    description: Whether the leader's first change hangs until its crmadmin is killed.
