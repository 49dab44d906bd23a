#include <tsdf/pipeline.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: dataset PATH\n";
    return 2;
  }
  try {
    tsdf::RunObserver observer;
    observer.warn = [](const std::string& text) { std::cerr << "warning: " << text << '\n'; };

    tsdf::FuseOptions fusing;
    fusing.voxel_size_m = 0.03;
    fusing.track_if_needed = true;
    const tsdf::FusedDatasets fused = tsdf::fuse(argv[1], fusing, observer);
    std::cout << fused.text << "digest    " << fused.volume.digest() << '\n';

    tsdf::MeshOptions meshing;
    meshing.preset = tsdf::Preset::kModel;
    meshing.fused_frames = fused.frames;
    meshing.meshes = {"model.glb"};
    meshing.preview = "model.png";
    std::cout << tsdf::saveMeshes(fused.volume, meshing, observer).text;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
