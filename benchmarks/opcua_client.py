"""asyncua's client on loopback, with the daemon's nodes by their names. The benchmark and the tests share it."""

from asyncua import ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from asyncua.sync import Client

from weftscan.drivers.opcua.certificate import CERTIFICATE_FILE, KEY_FILE, Identity

NAMESPACE = 2


class Notified(dict):
    """The last value that the server sent for each node."""

    def datachange_notification(self, node, value, _data):
        self[node.nodeid.Identifier] = value


class OpcUaClient:
    """It encrypts if it is given a folder for its own certificate."""

    def __init__(self, port, user=None, password=None, certificates=None):
        self.client = Client(f"opc.tcp://127.0.0.1:{port}", timeout=20)
        self._certificates = certificates
        if user:
            self.client.set_user(user)
            self.client.set_password(password)

    def __enter__(self):
        try:
            if folder := self._certificates:
                self.client.application_uri = Identity.kept_in(folder).uri
                files = (folder / name for name in (CERTIFICATE_FILE, KEY_FILE))
                self.client.set_security(SecurityPolicyBasic256Sha256, *files)
            self.client.connect()
        except BaseException:
            self.client.tloop.stop()
            raise
        return self

    def __exit__(self, *_):
        self.client.disconnect()

    def __getitem__(self, name):
        return self.node(name).read_value()

    def node(self, name):
        return self.client.get_node(ua.NodeId(name, NAMESPACE))

    def call(self, method, *arguments):
        self.node("Weftscan").call_method(ua.NodeId(method, NAMESPACE), *arguments)

    def subscribe(self, interval_ms, *names):
        notified = Notified()
        self.client.create_subscription(interval_ms, notified).subscribe_data_change_many(list(map(self.node, names)))
        return notified
