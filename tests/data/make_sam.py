"""Write sam.json, the numbers that transformers' SAM 2 gives: python tests/data/make_sam.py

Needs torch and transformers. One set is of the real weights, and one of a small network with made-up weights, which
src/sam/network/tests.rs makes up alike.
"""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import Sam2Config, Sam2Model

HERE = Path(__file__).resolve().parent
SIDE = 1024
BACKBONE = {
    "hidden_size": 8,
    "blocks_per_stage": [1, 2, 3, 2],
    "embed_dim_per_stage": [8, 16, 32, 64],
    "num_attention_heads_per_stage": [1, 2, 2, 4],
    "window_size_per_stage": [8, 4, 14, 7],
    "global_attention_blocks": [5],
    "window_positional_embedding_background_size": [7, 7],
}
CONFIG = {"vision_config": {"backbone_channel_list": [64, 32, 16, 8], "backbone_config": BACKBONE}}


def made_up(name, shape):
    # These two tensors are tied in a real model.
    name = name.replace("prompt_encoder.shared_embedding", "shared_image_embedding")
    seed = 0
    for byte in name.encode():
        seed = (31 * seed + byte) % 2**32
    mixed = (np.arange(np.prod(shape), dtype=np.uint32) + np.uint32(seed)) * np.uint32(2654435761)
    mixed = (mixed ^ (mixed >> 15)) * np.uint32(2246822519)
    return torch.tensor(((mixed >> 8) / 2**23 - 1) * np.sqrt(2 / np.prod(shape[1:]))).reshape(shape)


def sample(values):
    flat = values.flatten()
    return [round(value, 5) for value in flat[:: len(flat) // 24 + 37].tolist()]


@torch.no_grad()
def numbers(model):
    model.eval().mask_decoder.dynamic_multimask_via_stability = False
    photo = np.asarray(Image.open(HERE / "../../samples/astronaut.png").resize((SIDE, SIDE), Image.NEAREST))
    pixels = (photo / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    levels = model.get_image_embeddings(torch.tensor(pixels).float().permute(2, 0, 1)[None])

    def ask(**prompt):
        answer = model(image_embeddings=levels, **prompt)
        return list(zip(answer.pred_masks[0, 0], answer.iou_scores[0, 0], strict=True))

    points, labels = torch.tensor([[[[0.4, 0.6], [0.75, 0.8]]]]) * SIDE - 0.5, torch.tensor([[[1, 0]]])
    masks = ask(input_points=points[:, :, :1], input_labels=labels[:, :, :1])
    masks += ask(input_points=points, input_labels=labels, input_masks=masks[2][0][None, None], multimask_output=False)
    masks += ask(input_boxes=torch.tensor([[[0.3, 0.02, 0.6, 0.45]]]) * SIDE - 0.5, multimask_output=False)
    return [sample(levels[-1][0].permute(1, 2, 0)), *(sample(mask) + sample(trust) for mask, trust in masks)]


small = Sam2Model(Sam2Config(**json.loads(json.dumps(CONFIG))))
small.load_state_dict({name: made_up(name, values.shape) for name, values in small.state_dict().items()})
real = Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny")
(HERE / "sam.json").write_text(json.dumps({"config": CONFIG, "made_up": numbers(small), "real": numbers(real)}) + "\n")
