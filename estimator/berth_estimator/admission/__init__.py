"""A template in; out, the pod that the member would create, or its refusal. Start at `admit`."""
