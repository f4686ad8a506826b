"""Values that make no sense are refused, in words that name them."""

import pytest

from chart import sharing, template
from programs import error_of

OFF = {"enabled": False}
ON = {"enabled": True}


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicas": 2}, "'replicas' not allowed"),
        ({"tls": {"secret": "mine"}}, "'secret' not allowed"),
        ({"device": "auto"}, "'/device': value must be one of 'gpu', 'cpu'"),
        ({"lanes": 65}, "'/lanes': maximum"),
        ({"ports": {"grpc": 443}}, "'/ports/grpc': minimum"),
        ({"limits": {"queuedBytes": "1GB"}}, "'/limits/queuedBytes': '1GB' does not match"),
        ({"tls": None}, "missing property 'tls'"),
        ({"tls": OFF}, "the daemon would be unguarded"),
        ({"auth": {"tokens": OFF}}, "the daemon would be unguarded"),
        ({"insecure": True, "tls": OFF, "auth": {"clientCertificates": ON}}, "needs tls.enabled"),
        ({"ports": {"health": 50051}}, "must differ"),
        ({"limits": {"messageBytes": "2Gi"}}, "limits.messageBytes is 2Gi; it must be between"),
        ({"limits": {"arrayBytes": "1Ki"}}, "limits.arrayBytes is 1Ki; it must be between"),
        ({"limits": {"messageBytes": "257Mi"}}, "at least 4 times limits.messageBytes"),
        ({"limits": {"slots": -1}}, "'/limits/slots': minimum"),
        ({"limits": {"slots": 8193}}, "'/limits/slots': maximum"),
        ({"limits": {"slots": "8Mi"}}, "'/limits/slots': got string"),
        ({"memoryOverhead": "1Mi"}, "memoryOverhead is 1Mi"),
        ({"resources": {"limits": {"memory": "5Gi"}}}, "is 5Gi; these values need 5184Mi"),
        ({"resources": {"requests": {"memory": "6Gi"}}}, "at most the limit, 5184Mi"),
        ({"resources": {"limits": {"nvidia.com/gpu": 2}}}, "raise replicaCount for more"),
        ({"autoscaling": ON | {"minReplicas": 5}}, "at most autoscaling.maxReplicas"),
        ({"autoscaling": ON}, "set state.enabled=false"),
        ({"state": {"size": "1Mi"}}, "state.size is 1Mi; it must be between"),
        ({"state": {"diskBytesPerSecond": "50Ki"}}, "it must be at least 1Mi"),
        ({"extraVolumes": [{"name": "state"}]}, "extraVolumes has the name state"),
        ({"extraArgs": ["--state-dir=/tmp"]}, "set the value state.enabled"),
        ({"sharedMemory": ON}, "sidecars is empty"),
        (sharing(None), "the sidecars have 0Mi of memory"),
        (sharing({"limits": {"memory": "4Gi"}}), "more than limits.regionBytes, which is 4Gi"),
        (sharing({"limits": {"memory": "4.2G"}}), "the sidecars have 4005Mi of memory"),
        ({"extraEnv": [{"name": "PRIMD_INSECURE", "value": "1"}]}, "set the value insecure"),
        ({"extraArgs": ["--insecure"]}, "extraArgs has --insecure; set the value insecure"),
        ({"extraArgs": ["--max-queued-bytes=9GiB"]}, "set the value limits.queuedBytes"),
        ({"extraArgs": ["--max-slots=0"]}, "set the value limits.slots"),
        ({"extraEnv": [{"name": "PRIMD_DEVICE", "value": "auto"}]}, "extraEnv has PRIMD_DEVICE"),
        ({"fullnameOverride": "a" * 53}, "at most 52 characters"),
    ],
    ids=str,
)
def test_bad_values_are_refused(values, complaint):
    assert complaint in error_of(template(values=values))


def test_release_name_that_no_service_can_have_is_refused():
    assert "Set fullnameOverride" in error_of(template(release="primd.eu"))
