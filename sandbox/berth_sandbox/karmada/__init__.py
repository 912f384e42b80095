"""A whole Karmada control plane and its members, from programs and a source tree that the caller supplies."""
