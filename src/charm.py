#!/usr/bin/env python3
import ops


class DesignateBindCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        self.unit.status = ops.ActiveStatus("Unit is ready")


if __name__ == "__main__":
    ops.main(DesignateBindCharm)
