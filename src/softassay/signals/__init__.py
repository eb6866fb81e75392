"""Causal operators from readings to model inputs. Each is `(state, block) → (state, block)`."""
