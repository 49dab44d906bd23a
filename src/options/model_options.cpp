#include "options/model_options.h"

#include "model/model_making.h"

namespace tsdf {

OptionGroup meshOptions() {
  return {"Mesh",
          {{"min-weight", "N",
            "leave out voxels with fewer full observations (default: any weight counts)"},
           {"bounds", kBoxValue, "keep only what lies in this box, in metres"},
           {"min-component", "TRIANGLES", "drop loose pieces with fewer (default: keep all)"},
           {"largest-piece", "", "keep only the piece with the most triangles"},
           {"watertight", "", "make a closed solid, also where no sensor saw"},
           {"fill-holes", "M", "close the holes that are at most this far across"},
           {"smooth", "N", "rounds of smoothing that does not shrink, such as 5 (default: 0)"},
           {"decimate", "SHARE", "simplify to this share of the triangles, above 0 and up to 1"},
           {"triangles", "N", "simplify to at most this many triangles"},
           {"max-error", "M", "simplify as far as no vertex ends up this far from the surface"},
           {"texture", "", "colour it from the photos, for .glb, .html and .obj"},
           {"texel", "M", "the size of a texel (default: that of the photos' pixels)"}}};
}

OptionGroup placementOptions() {
  return {
      "Placement",
      {{"up", "y|z", "turn the model so that this axis is up (default: none, the poses' frame)"},
       {"center", "", "move its middle to the origin; with --up, it then stands on 0"},
       {"scale", "N", "multiply its coordinates, such as by 1000 for millimetres"}}};
}

ModelOptions readModelOptions(const OptionValues& values) {
  const ModelOptions options{
      .min_weight = values.number("min-weight", Sign::kNotNegative).value_or(0),
      .bounds = values.box("bounds"),
      .min_component =
          static_cast<uint32_t>(values.integer("min-component", 0, UINT32_MAX).value_or(0)),
      .largest_piece = values.flag("largest-piece"),
      .watertight = values.flag("watertight"),
      .fill_holes_m = values.number("fill-holes", Sign::kNotNegative).value_or(0),
      .smooth = static_cast<int>(values.integer("smooth", 0, 1000).value_or(0)),
      .decimate = values.number("decimate", Sign::kPositive),
      .triangles = values.integer("triangles", 1, UINT32_MAX),
      .max_error_m = values.number("max-error", Sign::kPositive),
      .texture = values.flag("texture"),
      .texel_m = values.number("texel", Sign::kPositive).value_or(0),
      .up = values.text("up") == "none" ? std::nullopt : values.choice<UpAxis>("up"),
      .center = values.flag("center"),
      .scale = values.number("scale", Sign::kPositive).value_or(1)};
  requireValid(options);
  for (const char* name : {"texel", "photos"}) {
    if (values.has(name) && !options.texture)
      throw InputError(
          Message(Setting{name}, " is for a texture. Add {texture}, or leave it out."));
  }
  return options;
}

}  // namespace tsdf
