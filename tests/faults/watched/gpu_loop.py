"""A user's loop on a GPU. Usage: gpu_loop.py torch|cupy ITERATIONS [keep]"""
import sys


def train(iterations: int, keeps: bool) -> float:
    import torch
    torch.manual_seed(1)
    layers = [torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    kept, loss = [], 0.0
    for _ in range(iterations):
        batch = torch.randn(256, 64, device="cuda")
        error = (model(batch) - batch[:, :1]).square().mean()
        optimizer.zero_grad()
        error.backward()
        optimizer.step()
        loss = error.item()
        if keeps:
            kept.append(batch)
    return loss


def compute(iterations: int, keeps: bool) -> float:
    import cupy
    values, kept, total = cupy.arange(16384, dtype=cupy.float32), [], 0.0
    for _ in range(iterations):
        doubled = values * 2  # the array
        total += float(doubled[7])
        if keeps:
            kept.append(doubled)
    return total


if __name__ == "__main__":
    print({"torch": train, "cupy": compute}[sys.argv[1]](int(sys.argv[2]), len(sys.argv) > 3))
