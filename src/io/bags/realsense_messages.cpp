#include "io/bags/ros_messages.h"

#include <utility>

#include "io/text/text_file.h"

namespace tsdf {
namespace {

/// Returns "" if the text has no such name.
std::string valueNamed(const std::string& text, std::string_view name) {
  const size_t at = (";" + text).find(concat(";", name, "="));
  if (at == std::string::npos) return {};
  const size_t first = at + name.size() + 1;
  return text.substr(first, text.find(';', first) - first);
}

/// The SDK writes numbers in its program's locale, so a comma may also be the decimal mark. The
/// list then has twice as many parts.
std::vector<double> numbersIn(const MessageReader& in, std::string list, size_t count) {
  if (std::cmp_equal(std::ranges::count(list, ',') + 1, 2 * count)) {
    bool is_mark = false;
    for (char& letter : list) {
      if (letter != ',') continue;
      is_mark = !is_mark;
      if (is_mark) letter = '.';
    }
  }
  std::vector<double> numbers;
  for (size_t first = 0, end = 0; first <= list.size(); first = end + 1) {
    end = std::min(list.find(',', first), list.size());
    numbers.push_back(parseNumber(list.substr(first, end - first)).value_or(NAN));
    if (!std::isfinite(numbers.back())) in.fail();
  }
  if (numbers.size() != count) in.fail();
  return numbers;
}

}  // namespace

double readRealSenseDepthUnitM(MessageReader& in) { return numbersIn(in, in.getText(), 1)[0]; }

std::optional<double> readRealSenseFrameUnitM(MessageReader& in) {
  const std::string value = valueNamed(in.getText(), "depth_units");
  return value.empty() ? std::nullopt : std::optional(numbersIn(in, value, 1)[0]);
}

CameraInfo readRealSenseCamera(MessageReader& in) {
  const std::string text = in.getText();
  const auto number = [&](const char* name) { return numbersIn(in, valueNamed(text, name), 1)[0]; };
  const auto side = [&](const char* name) {
    return static_cast<uint32_t>(std::clamp(number(name), 0.0, 1e9));
  };
  CameraInfo info;
  info.width = side("width");
  info.height = side("height");
  info.k = {number("fx"), 0, number("ppx"), 0, number("fy"), number("ppy"), 0, 0, 1};
  info.distortion_model = valueNamed(text, "model");
  info.distortion = numbersIn(in, valueNamed(text, "coeffs"), 5);
  return info;
}

Pose readRealSenseExtrinsic(MessageReader& in) {
  const std::string text = in.getText();
  const std::vector<double> r = numbersIn(in, valueNamed(text, "rotation"), 9);
  const std::vector<double> t = numbersIn(in, valueNamed(text, "translation"), 3);
  // The rotation is written by columns, and to six decimals.
  const Pose pose{{{r[0], r[3], r[6]}, {r[1], r[4], r[7]}, {r[2], r[5], r[8]}}, {t[0], t[1], t[2]}};
  requireRigid(pose, in.where());
  return rigid(pose);
}

}  // namespace tsdf
