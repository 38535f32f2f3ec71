/* Intel MPI takes libfabric's functions with dlvsym, past any preload. Named in I_MPI_OFI_LIBRARY, this
 * library leads fi_fabric back to the transport layer, and leaves the rest to the libfabric that it depends
 * on. */
#include <dlfcn.h>
#include <rdma/fabric.h>

/* It is not the default version, so dlsym finds the layer's function, or without the layer libfabric's. */
__asm__(".symver open_fabric, fi_fabric@FABRIC_1.1");

__attribute__((visibility("default"))) int open_fabric(struct fi_fabric_attr *attributes,
                                                       struct fid_fabric **fabric, void *context)
{
    return ((__typeof__(fi_fabric) *)dlsym(RTLD_DEFAULT, "fi_fabric"))(attributes, fabric, context);
}
