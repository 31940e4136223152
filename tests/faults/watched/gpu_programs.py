"""gpu_programs.py NAME SECONDS: a real program on a GPU, for so long.
With `turns` for SECONDS it runs for as long as each line of its input says, and prints its rate."""
import os
import sys
import time


def transformer(keeps=False, mode=None, loads=False):
    import torch
    layer = torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    forward = torch.compile(model, mode=mode) if mode else model
    data, losses = torch.randn(16, 32, 128, device="cuda"), []

    def batches():
        rows = torch.utils.data.TensorDataset(torch.randn(4096, 32, 128))
        loader = torch.utils.data.DataLoader(rows, 16, num_workers=2, pin_memory=True)
        while True:
            yield from (batch.cuda() for batch, in loader)

    source = batches()

    def step():
        loss = forward(next(source) if loads else data).square().mean()  # the loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if keeps:
            losses.append(loss)
        return loss.item()
    return step


def jitted():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp
    data, state = jnp.ones((64, 256)), [[jnp.eye(256) / 2] * 4]

    def loss(weights):
        value = data
        for weight in weights:
            value = jnp.tanh(value @ weight)
        return jnp.mean(value ** 2)

    @jax.jit
    def update(weights):
        value, slopes = jax.value_and_grad(loss)(weights)
        return value, [weight - 1e-3 * slope for weight, slope in zip(weights, slopes)]

    def step():
        value, state[0] = update(state[0])
        return float(value)
    return step


def generation():
    import random
    import torch
    import transformers
    shape = transformers.GPT2Config(n_layer=1, n_embd=64, n_head=2, vocab_size=500)
    model = transformers.GPT2LMHeadModel(shape).cuda().eval()

    def step():
        prompt = torch.randint(500, (1, random.randint(4, 24)), device="cuda")
        model.generate(prompt, attention_mask=torch.ones_like(prompt), pad_token_id=0,
                       max_new_tokens=random.randint(2, 12))
    return step


def new_shapes():
    import itertools
    import torch
    convolution = torch.nn.Conv2d(8, 8, 3).cuda()
    sizes = itertools.product(range(16, 400), repeat=2)
    data = torch.randn(8 * 400 * 400, device="cuda")

    def step():
        height, width = next(sizes)
        with torch.no_grad():
            image = data[:8 * height * width].view(1, 8, height, width)
            return convolution(image).sum().item()  # the convolution
    return step


def out_of_bounds():
    import itertools
    import cupy
    source = 'extern "C" __global__ void %s(int *data, long at) { data[at] += 1; }'
    kernels = [cupy.RawKernel(source % name, name) for name in ("first", "second", "third")]
    data, counter = cupy.zeros(1, cupy.int32), itertools.count(1)

    def step():
        is_due = next(counter) == 3000
        for kernel in kernels:
            at = 1 << 40 if is_due and kernel is kernels[1] else 0
            kernel((1,), (1,), (data, cupy.int64(at)))
        return data.get()
    return step


def profiled():
    import torch
    step = transformer()
    for _ in range(200):
        step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
    print(sum(event.device_type.name == "CUDA" for event in profile.events()))
    return step


PROGRAMS = {
    "training": transformer,
    "kept-losses": lambda: transformer(keeps=True),
    "compiled": lambda: transformer(mode="default"),
    "graphs": lambda: transformer(mode="reduce-overhead"),
    "data-loader": lambda: transformer(loads=True),
    "jax": jitted,
    "generate": generation,
    "new-shapes": new_shapes,
    "out-of-bounds": out_of_bounds,
    "profiled": profiled,
}


def rate_over(step, seconds):
    began, count = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        step()
        count += 1
    return count / (time.monotonic() - began)


def take_turns(step):
    """On four cores, since the time to wake a thread varies with where it runs."""
    cores = sorted(os.sched_getaffinity(0))[-4:]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)
    while line := sys.stdin.readline():
        print(rate_over(step, float(line)), flush=True)


if __name__ == "__main__":
    program = PROGRAMS[sys.argv[1]]()
    for _ in range(5):
        program()
    if sys.argv[2] == "turns":
        take_turns(program)
    else:
        rate_over(program, float(sys.argv[2]))
