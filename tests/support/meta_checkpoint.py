"""The hub's SAM 2.1 weights under the names that Meta's `.pt` files use."""

import re

# Applied in order, to a name of Meta's.
_RENAMES = [
    (r"^image_encoder\.trunk", "vision_encoder.backbone"),
    (r"^image_encoder\.neck\.convs\.(\d)\.conv", r"vision_encoder.neck.convs.\1"),
    (r"^sam_", ""),
    (r"^maskmem_tpos_enc", "memory_temporal_positional_encoding"),
    (r"^no_mem_embed", "no_memory_embedding"),
    (r"^no_mem_pos_enc", "no_memory_positional_encoding"),
    (r"^no_obj_embed_spatial", "occlusion_spatial_embedding_parameter"),
    (r"^obj_ptr_tpos_proj", "temporal_positional_encoding_projection_layer"),
    (r"obj_ptr", "object_pointer"),
    (r"patch_embed\.proj", "patch_embed.projection"),
    (r"pe_layer.*", "shared_embedding.positional_embedding"),
    (r"^memory_encoder\.out_proj", "memory_encoder.projection"),
    (r"pix_feat_proj", "feature_projection"),
    (r"\.fuser", ".memory_fuser"),
    (r"dwconv", "depthwise_conv"),
    (r"pwconv", "pointwise_conv"),
    (r"gamma", "scale"),
    (r"out_proj", "o_proj"),
    (r"\.norm", ".layer_norm"),
    (r"mlp\.layers\.([01])", lambda m: "mlp." + ("proj_in", "proj_out")[int(m[1])]),
    (
        r"(head|mlps\.\d|pointer_proj)\.layers\.(\d)",
        lambda m: m[1] + (".proj_in", ".layers.0", ".proj_out")[int(m[2])],
    ),
    (r"output_upscaling\.(\d)", lambda m: "upscale_" + {"0": "conv1", "1": "layer_norm", "3": "conv2"}[m[1]]),
    (
        r"mask_downscaling\.(\d)",
        lambda m: f"mask_embed.{('conv', 'layer_norm')[int(m[1]) % 3]}{int(m[1]) // 3 + 1}",
    ),
    (r"downsampler\.encoder\.12", "downsampler.final_conv"),
    (
        r"downsampler\.encoder\.(\d+)",
        lambda m: f"downsampler.layers.{int(m[1]) // 3}.{('conv', 'layer_norm')[int(m[1]) % 3]}",
    ),
]


def convert_to_meta_weights(hub_weights, meta_names):
    weights = {}
    for name in meta_names:
        if row := re.search(r"point_embeddings\.(\d)", name):
            weights[name] = hub_weights["prompt_encoder.point_embed.weight"][int(row[1])][None]
            continue
        hub_name = name
        for pattern, replacement in _RENAMES:
            hub_name = re.sub(pattern, replacement, hub_name)
        weights[name] = hub_weights[hub_name]
    return weights
