// The options of a model, as the front ends list them.

#include "base/option_rows.h"
#include "surface/model_making.h"
#include "volume/frames/settings.h"

namespace tsdf {

OptionGroup shapeRows(ModelOptions& options) {
  return {"Mesh",
          {row("min-weight", TSDF_FIELD(options.min_weight), "N", kNotNegative,
               "leave out voxels that fewer frames saw (default: any weight counts)"),
           row("bounds", TSDF_FIELD(options.bounds), kBoxValue,
               "keep only what lies in this box, in metres"),
           row("drop-ghosts", TSDF_FIELD(options.drop_ghosts),
               "drop the surfaces that most frames saw through, such as those of passers-by"),
           row("isolate", TSDF_FIELD(options.isolate),
               "keep only the thing that the cameras circle, without its floor, table or wall"),
           row("min-component", TSDF_FIELD(options.min_component), "TRIANGLES", {0, UINT32_MAX},
               "drop loose pieces with fewer triangles; 1 keeps all (default: drop those that are "
               "small and barely seen)"),
           row("largest-piece", TSDF_FIELD(options.largest_piece),
               "keep only the piece with the most triangles"),
           row("watertight", TSDF_FIELD(options.watertight),
               "make a closed solid, by guessing the parts that were not seen"),
           row("fill-holes", TSDF_FIELD(options.fill_holes_m), "M", kNotNegative,
               "close the holes that are at most this far across (default: none)"),
           row("smooth", TSDF_FIELD(options.smooth), "N", {0, 1000},
               "rounds of smoothing that does not shrink, such as 5"),
           row("smooth-borders", TSDF_FIELD(options.smooth_borders),
               "smooth the jagged borders of an open mesh"),
           row("decimate", TSDF_FIELD(options.decimate), "SHARE",
               {kLeastPositive, 1, "a share above 0 and up to 1. To keep a tenth, write 0.1"},
               "simplify to this share of the triangles, above 0 and up to 1"),
           row("triangles", TSDF_FIELD(options.triangles), "N", {1, UINT32_MAX},
               "simplify to at most this many triangles"),
           row("max-error", TSDF_FIELD(options.max_error_m), "M", kPositive,
               "simplify, but keep the surface within this distance of the original vertices"),
           row("max-error-voxels", TSDF_FIELD(options.max_error_voxels), "N", kPositive,
               "that distance in voxels, such as 0.3"),
           row("texture", TSDF_FIELD(options.texture),
               "texture it from the colour images, for .glb, .html and .obj"),
           row("texel", TSDF_FIELD(options.texel_m), "M", kPositive,
               "the size of a texel (default: that of the photos' pixels)")}};
}

OptionGroup placementRows(ModelOptions& options) {
  return {
      "Placement",
      {row("up", TSDF_FIELD(options.up), kUpValue,
           "turn the model so that this is up, such as y or z (default: none, the poses' frame)"),
       row("center", TSDF_FIELD(options.center),
           "centre the model on the origin; with an axis up, its base is at height 0"),
       row("scale", TSDF_FIELD(options.scale), "N", {1e-9, 1e9, "a factor from 1e-9 to 1e9"},
           "multiply the coordinates, such as by 1000 for millimetres")}};
}

}  // namespace tsdf
