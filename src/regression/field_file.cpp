#include "regression/field_file.h"

#include "formats/geometry/grid_file.h"
#include "store/volume_file.h"

namespace tsdf {

Field openField(const Path& path, const MemoryBudget& memory) {
  if (isGridPath(path) && !isVolumeFile(path)) {
    memory.require(3 * InputFile(path).size(), concat(path, ": a grid is read whole, and so"));
    return fieldOf(readGrid(path), toText(path));
  }
  const VolumeFile file(path);
  return fieldOf(file.header(), [file] { return file.blocks(); }, file.blockCount());
}

}  // namespace tsdf
