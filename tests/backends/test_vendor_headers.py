"""Holds what the back ends declare against the vendors' own headers, which Fovea does not ship.

    FOVEA_VENDOR_HEADERS=DIR:DIR ./dev test tests/backends

Each vendor is checked whose header is in one of those folders. Only the compiler runs, so FOVEA_LAYOUT_CXX may name a
cross compiler. A type is given as ours, theirs, and pairs of members; a `+` lets theirs go on, and a `-` ours.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = [Path(folder) for folder in os.environ.get("FOVEA_VENDOR_HEADERS", "").split(":") if folder]

HORIZON = (
    "horizon/dnn.hpp",
    ["hb_dnn.h", "hb_dnn_ext.h", "hb_dnn_status.h"],
    """Block hbSysMem physical=phyAddr address=virAddr size=memSize
    Sides hbDNNTensorShape sides=dimensionSize rank=numDimensions
    Shifts hbDNNQuantiShift count=shiftLen values=shiftData
    Scales hbDNNQuantiScale count=scaleLen values=scaleData zero_count=zeroPointLen zeros=zeroPointData
    Properties hbDNNTensorProperties valid=validShape aligned=alignedShape order=tensorLayout type=tensorType
    Properties hbDNNTensorProperties shifts=shift scales=scale scaling=quantiType axis=quantizeAxis
    Properties hbDNNTensorProperties bytes=alignedByteSize strides=stride
    Buffer hbDNNTensor blocks=sysMem properties=properties
    Roi hbDNNRoi left=left top=top right=right bottom=bottom
    Control hbDNNInferCtrlParam cores=bpuCoreId dsp_cores=dspCoreId priority=priority more=more rank=customId""",
    """invalid_argument=HB_DNN_INVALID_ARGUMENT invalid_model=HB_DNN_INVALID_MODEL out_of_memory=HB_DNN_OUT_OF_MEMORY
    timeout=HB_DNN_TIMEOUT too_many_tasks=HB_DNN_TASK_NUM_EXCEED_LIMIT task_failed=HB_DNN_RUN_TASK_FAILED
    incompatible_model=HB_DNN_INCOMPATIBLE_MODEL misuse=HB_DNN_API_USE_ERROR
    Type::y=HB_DNN_IMG_TYPE_Y Type::nv12=HB_DNN_IMG_TYPE_NV12 Type::nv12_separate=HB_DNN_IMG_TYPE_NV12_SEPARATE
    Type::yuv444=HB_DNN_IMG_TYPE_YUV444 Type::rgb=HB_DNN_IMG_TYPE_RGB Type::bgr=HB_DNN_IMG_TYPE_BGR
    Type::s8=HB_DNN_TENSOR_TYPE_S8 Type::u8=HB_DNN_TENSOR_TYPE_U8 Type::f16=HB_DNN_TENSOR_TYPE_F16
    Type::s16=HB_DNN_TENSOR_TYPE_S16 Type::f32=HB_DNN_TENSOR_TYPE_F32 Type::s32=HB_DNN_TENSOR_TYPE_S32
    Type::s64=HB_DNN_TENSOR_TYPE_S64 Order::nhwc=HB_DNN_LAYOUT_NHWC Order::nchw=HB_DNN_LAYOUT_NCHW
    Order::none=HB_DNN_LAYOUT_NONE Scaling::shift=SHIFT Scaling::scale=SCALE Source::resizer=HB_DNN_INPUT_FROM_RESIZER
    Source::pyramid=HB_DNN_INPUT_FROM_PYRAMID Flush::clean=HB_SYS_MEM_CACHE_CLEAN
    Flush::invalidate=HB_SYS_MEM_CACHE_INVALIDATE""",
)
SOPHGO = (
    "sophgo/bmrt.hpp",
    ["bmruntime_interface.h"],
    """Sides bm_shape_t rank=num_dims sides=dims
    Block bm_device_mem_t address=u.device.device_addr flags=flags size=size
    Buffer bm_tensor_t type=dtype shape=shape block=device_mem packing=st_mode
    Stage bm_stage_info_t inputs=input_shapes outputs=output_shapes
    Net bm_net_info_t+ name=name is_dynamic=is_dynamic input_count=input_num output_count=output_num
    Net bm_net_info_t+ inputs.names=input_names inputs.types=input_dtypes inputs.scales=input_scales
    Net bm_net_info_t+ outputs.names=output_names outputs.types=output_dtypes outputs.scales=output_scales
    Net bm_net_info_t+ stage_count=stage_num stages=stages input_bytes=max_input_bytes output_bytes=max_output_bytes
    Net bm_net_info_t+ input_zeros=input_zero_point output_zeros=output_zero_point
    Board bm_misc_info- is_soc=pcie_soc_mode""",
    """Type::f32=BM_FLOAT32 Type::f16=BM_FLOAT16 Type::i8=BM_INT8 Type::u8=BM_UINT8
    Type::i16=BM_INT16 Type::i32=BM_INT32""",
)
NNIE = (
    "nnie/mpi.hpp",
    ["mpi_nnie.h", "mpi_sys.h"],
    """Block SVP_MEM_INFO_S physical=u64PhyAddr address=u64VirAddr size=u32Size
    Blob SVP_BLOB_S type=enType pitch=u32Stride address=u64VirAddr physical=u64PhyAddr count=u32Num
    Blob SVP_BLOB_S sides.width=unShape.stWhc.u32Width sides.height=unShape.stWhc.u32Height
    Blob SVP_BLOB_S sides.channels=unShape.stWhc.u32Chn
    Node SVP_NNIE_NODE_S type=enType sides=unShape name=szName
    Segment SVP_NNIE_SEG_S kind=enNetType source_count=u16SrcNum destination_count=u16DstNum
    Segment SVP_NNIE_SEG_S roi_pool_count=u16RoiPoolNum sources=astSrcNode destinations=astDstNode
    Model SVP_NNIE_MODEL_S scratch_size=u32TmpBufSize segment_count=u32NetSegNum segments=astSeg base=stBase
    Control SVP_NNIE_FORWARD_CTRL_S source_count=u32SrcNum destination_count=u32DstNum segment=u32NetSegId
    Control SVP_NNIE_FORWARD_CTRL_S core=enNnieId scratch=stTmpBuf task=stTskBuf
    RoiControl SVP_NNIE_FORWARD_WITHBBOX_CTRL_S source_count=u32SrcNum destination_count=u32DstNum
    RoiControl SVP_NNIE_FORWARD_WITHBBOX_CTRL_S list_count=u32ProposalNum segment=u32NetSegId core=enNnieId
    RoiControl SVP_NNIE_FORWARD_WITHBBOX_CTRL_S scratch=stTmpBuf task=stTskBuf""",
    """illegal_parameter=HI_ERR_SVP_NNIE_ILLEGAL_PARAM query_timeout=HI_ERR_SVP_NNIE_QUERY_TIMEOUT
    Type::s32=SVP_BLOB_TYPE_S32 Type::u8=SVP_BLOB_TYPE_U8 Type::yvu420=SVP_BLOB_TYPE_YVU420SP
    Type::vector=SVP_BLOB_TYPE_VEC_S32 Kind::roi=SVP_NNIE_NET_TYPE_ROI Kind::recurrent=SVP_NNIE_NET_TYPE_RECURRENT""",
)

# Two functions are alike if their results and arguments have the same sizes, and are pointers in the same places.
PRELUDE = """
#include <cstddef>
#include <type_traits>
template <typename T> constexpr long kind() {
  if constexpr (std::is_void_v<T>) return 0; else return std::is_pointer_v<T> ? -1 : long(sizeof(T));
}
template <long...> struct Kinds {};
template <typename R, typename... A> Kinds<kind<R>(), kind<A>()...> kinds(R (*)(A...));
"""


def assertions(header, includes, types, constants):
    text = (ROOT / "framework/backends" / header).read_text()
    yield from (f'#include "{name}"' for name in includes)
    yield PRELUDE + text.replace("#pragma once", "").replace('extern "C"', 'extern "C++"')
    yield "namespace ours = {};".format(re.search(r"namespace (fovea::\S+)", text)[1])
    for ours, theirs, *members in map(str.split, types.splitlines()):
        relation, ours, theirs = {"+": "<=", "-": ">="}.get(theirs[-1], "=="), f"ours::{ours}", theirs.rstrip("+-")
        yield f"static_assert(sizeof({ours}) {relation} sizeof({theirs}));"
        for a, b in (member.split("=") for member in members):
            yield f"static_assert(offsetof({ours}, {a}) == offsetof({theirs}, {b}));"
            yield f"static_assert(sizeof({ours}::{a}) == sizeof({theirs}::{b}));"
    for a, b in (constant.split("=") for constant in constants.split()):
        yield f"static_assert(int(ours::{a}) == int({b}));"
    for function, remark in re.findall(r"(\w+)\([^;]*\);(.*)", text[text.index('extern "C"') :]):
        if "not on" not in remark:
            yield f"static_assert(std::is_same_v<decltype(kinds(ours::{function})), decltype(kinds(::{function}))>);"


VENDORS = [each for each in (HORIZON, SOPHGO, NNIE) if any((folder / each[1][0]).exists() for folder in FOLDERS)]


def test_some_headers_are_there():
    assert VENDORS, f"none of {FOLDERS} holds hb_dnn.h, bmruntime_interface.h or mpi_nnie.h"


@pytest.mark.parametrize("vendor", VENDORS, ids=lambda vendor: vendor[0])
def test_layouts_are_the_vendors(vendor):
    compiler = [*os.environ.get("FOVEA_LAYOUT_CXX", "g++").split(), "-std=c++23", "-fsyntax-only", "-D__IGNORE_HWSEC__"]
    words = [*compiler, *(f"-isystem{folder}" for folder in FOLDERS), "-xc++", "-"]
    result = subprocess.run(words, input="\n".join(assertions(*vendor)), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
