"""Build sbx-rl's SAC and ask it for one action."""

from sbx import SAC

model = SAC("MlpPolicy", "Pendulum-v1", buffer_size=8, policy_kwargs={"net_arch": [8]}, seed=0)
action, _ = model.predict(model.env.reset())
print("action", action)
