#pragma once

// cv::Mat as a depth image. Link OpenCV's core yourself: the library does not.

#include <opencv2/core.hpp>
#include <string>

#include "tsdf/errors.h"
#include "tsdf/frames.h"

namespace tsdf {

/// Points at `depth`, which is CV_16UC1 in millimetres or CV_32FC1 in metres. Set the intrinsics
/// and the pose in the result. Throws InputError for other types.
inline DepthImage fromOpenCv(const cv::Mat& depth) {
  if (depth.empty()) throw InputError("depth: the matrix is empty. Check that it was read.");
  if (depth.dims != 2 || (depth.type() != CV_16UC1 && depth.type() != CV_32FC1)) {
    throw InputError("depth: the matrix is " + cv::typeToString(depth.type()) +
                     ", and must be an image of CV_16UC1 or CV_32FC1. Read depth files with "
                     "cv::IMREAD_UNCHANGED.");
  }
  DepthImage image = depth.type() == CV_16UC1
                         ? DepthImage(depth.ptr<std::uint16_t>(), depth.cols, depth.rows)
                         : DepthImage(depth.ptr<float>(), depth.cols, depth.rows);
  image.row_stride_bytes = depth.step[0];
  return image;
}

/// Also points at `colors`, which is of the same size, and CV_8UC3 or CV_8UC4 with blue first.
inline DepthImage fromOpenCv(const cv::Mat& depth, const cv::Mat& colors) {
  DepthImage image = fromOpenCv(depth);
  if (colors.cols != depth.cols || colors.rows != depth.rows) {
    throw InputError("colors: the matrix is " + std::to_string(colors.cols) + "x" +
                     std::to_string(colors.rows) + ", and the depth is " +
                     std::to_string(depth.cols) + "x" + std::to_string(depth.rows) +
                     ". Register the colours to the depth camera first.");
  }
  if (colors.type() != CV_8UC3 && colors.type() != CV_8UC4) {
    throw InputError("colors: the matrix is " + cv::typeToString(colors.type()) +
                     ". Convert it to CV_8UC3 or CV_8UC4.");
  }
  image.colors = colors.ptr<std::uint8_t>();
  image.color_format = colors.channels() == 3 ? ColorFormat::kBgr : ColorFormat::kBgra;
  image.color_row_stride_bytes = colors.step[0];
  return image;
}

// Temporary matrices are refused, since the result would point at freed memory.
DepthImage fromOpenCv(const cv::Mat&& depth) = delete;
DepthImage fromOpenCv(const cv::Mat&& depth, const cv::Mat& colors) = delete;
DepthImage fromOpenCv(const cv::Mat& depth, const cv::Mat&& colors) = delete;

}  // namespace tsdf
