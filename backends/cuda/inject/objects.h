/* The calls that make and unmake objects: X(call, effect, position of the handle, type). */
#pragma once

/* clang-format off */
#define CUDA_OBJECT_CALLS(X) \
    X(cuMemAlloc, CREATES, 0, memory) X(cuMemAllocPitch, CREATES, 0, memory) \
    X(cuMemAllocManaged, CREATES, 0, memory) X(cuMemAllocAsync, CREATES, 0, memory) \
    X(cuMemAllocFromPoolAsync, CREATES, 0, memory) X(cudaMalloc, CREATES, 0, memory) \
    X(cudaMallocPitch, CREATES, 0, memory) X(cudaMalloc3D, CREATES, 0, memory) \
    X(cudaMallocManaged, CREATES, 0, memory) X(cudaMallocAsync, CREATES, 0, memory) \
    X(cudaMallocFromPoolAsync, CREATES, 0, memory) X(cuMemFree, RELEASES, 0, memory) \
    X(cuMemFreeAsync, RELEASES, 0, memory) X(cudaFree, RELEASES, 0, memory) \
    X(cudaFreeAsync, RELEASES, 0, memory) \
    X(cuMemAllocHost, CREATES, 0, pinned) X(cuMemHostAlloc, CREATES, 0, pinned) \
    X(cudaMallocHost, CREATES, 0, pinned) X(cudaHostAlloc, CREATES, 0, pinned) \
    X(cuMemFreeHost, RELEASES, 0, pinned) X(cudaFreeHost, RELEASES, 0, pinned) \
    X(cuMemHostRegister, REGISTERS, 0, registered) X(cudaHostRegister, REGISTERS, 0, registered) \
    X(cuMemHostUnregister, RELEASES, 0, registered) X(cudaHostUnregister, RELEASES, 0, registered) \
    X(cuMemCreate, CREATES, 0, physical) X(cuMemRelease, RELEASES, 0, physical) \
    X(cuMemMap, REGISTERS, 0, mapping) X(cuMemUnmap, RELEASES, 0, mapping) \
    X(cuMemAddressReserve, CREATES, 0, range) X(cuMemAddressFree, RELEASES, 0, range) \
    X(cuMemPoolCreate, CREATES, 0, pool) X(cudaMemPoolCreate, CREATES, 0, pool) \
    X(cuMemPoolDestroy, RELEASES, 0, pool) X(cudaMemPoolDestroy, RELEASES, 0, pool) \
    X(cuArrayCreate, CREATES, 0, array) X(cuArray3DCreate, CREATES, 0, array) \
    X(cuMipmappedArrayCreate, CREATES, 0, array) X(cudaMallocArray, CREATES, 0, array) \
    X(cudaMalloc3DArray, CREATES, 0, array) X(cudaMallocMipmappedArray, CREATES, 0, array) \
    X(cuArrayDestroy, RELEASES, 0, array) X(cuMipmappedArrayDestroy, RELEASES, 0, array) \
    X(cudaFreeArray, RELEASES, 0, array) X(cudaFreeMipmappedArray, RELEASES, 0, array) \
    X(cuTexObjectCreate, CREATES, 0, texture) X(cudaCreateTextureObject, CREATES, 0, texture) \
    X(cuTexObjectDestroy, RELEASES, 0, texture) X(cudaDestroyTextureObject, RELEASES, 0, texture) \
    X(cuSurfObjectCreate, CREATES, 0, surface) X(cudaCreateSurfaceObject, CREATES, 0, surface) \
    X(cuSurfObjectDestroy, RELEASES, 0, surface) X(cudaDestroySurfaceObject, RELEASES, 0, surface) \
    X(cuStreamCreate, CREATES, 0, stream) X(cuStreamCreateWithPriority, CREATES, 0, stream) \
    X(cudaStreamCreate, CREATES, 0, stream) X(cudaStreamCreateWithFlags, CREATES, 0, stream) \
    X(cudaStreamCreateWithPriority, CREATES, 0, stream) X(cuStreamDestroy, RELEASES, 0, stream) \
    X(cudaStreamDestroy, RELEASES, 0, stream) \
    X(cuEventCreate, CREATES, 0, event) X(cudaEventCreate, CREATES, 0, event) \
    X(cudaEventCreateWithFlags, CREATES, 0, event) X(cuEventDestroy, RELEASES, 0, event) \
    X(cudaEventDestroy, RELEASES, 0, event) \
    X(cuModuleLoad, CREATES, 0, module) X(cuModuleLoadData, CREATES, 0, module) \
    X(cuModuleLoadDataEx, CREATES, 0, module) X(cuModuleLoadFatBinary, CREATES, 0, module) \
    X(cuModuleUnload, RELEASES, 0, module) \
    X(cuLibraryLoadData, CREATES, 0, library) X(cuLibraryLoadFromFile, CREATES, 0, library) \
    X(cudaLibraryLoadData, CREATES, 0, library) X(cudaLibraryLoadFromFile, CREATES, 0, library) \
    X(cuLibraryUnload, RELEASES, 0, library) X(cudaLibraryUnload, RELEASES, 0, library) \
    X(cuLinkCreate, CREATES, 3, link) X(cuLinkDestroy, RELEASES, 0, link) \
    X(cuGraphCreate, CREATES, 0, graph) X(cuGraphClone, CREATES, 0, graph) \
    X(cuStreamEndCapture, CREATES, 1, graph) X(cudaGraphCreate, CREATES, 0, graph) \
    X(cudaGraphClone, CREATES, 0, graph) X(cudaStreamEndCapture, CREATES, 1, graph) \
    X(cuGraphDestroy, RELEASES, 0, graph) X(cudaGraphDestroy, RELEASES, 0, graph) \
    X(cuGraphInstantiate, CREATES, 0, executable) \
    X(cuGraphInstantiateWithFlags, CREATES, 0, executable) \
    X(cuGraphInstantiateWithParams, CREATES, 0, executable) \
    X(cudaGraphInstantiate, CREATES, 0, executable) \
    X(cudaGraphInstantiateWithFlags, CREATES, 0, executable) \
    X(cudaGraphInstantiateWithParams, CREATES, 0, executable) \
    X(cuGraphExecDestroy, RELEASES, 0, executable) X(cudaGraphExecDestroy, RELEASES, 0, executable) \
    X(cuCtxCreate, CREATES, 0, cuda_context) X(cuCtxDestroy, RESETS, 0, cuda_context)
/* clang-format on */
