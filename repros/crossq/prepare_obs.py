"""Ask sbx-rl's SAC for an action on a Dict observation with shapes (3,) and ()."""

import gymnasium as gym
from gymnasium.spaces import Box, Dict
from sbx import SAC


def act(shape):
    env = gym.Env()
    env.observation_space = Dict({"position": Box(-1, 1, (3,)), "speed": Box(-1, 1, shape)})
    env.action_space = Box(-1, 1, (1,))
    model = SAC("MultiInputPolicy", env, buffer_size=8, policy_kwargs={"net_arch": [8]}, seed=0)
    action, _ = model.predict(env.observation_space.sample())
    print("with a speed of shape", shape, "the action is", action)


act((1,))  # the control: only the scalar differs
act(())
